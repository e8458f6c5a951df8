#include "sim/adapters/ns2/peers.h"

#include <functional>
#include <span>

#include "sim/adapters/rank.h"

namespace fmsim::sim::ns2 {
namespace {

using adapters::Rank;

/// It travels as a message's src_id.
int label_of(std::uint64_t digest) { return static_cast<int>(digest >> 33); }

}  // namespace

Peers::Peers() {
    fm::Endpoint& endpoint = Rank::get().endpoint();
    rank_ = endpoint.rank();
    size_ = endpoint.size();
    arrived_.resize(size_);
    handler_ = endpoint.add_handler([this](fm::Message& message) {
        const auto bytes = message.unread();
        arrived_[message.source()].push_back(
            {message.envelope().src_id, {reinterpret_cast<const char*>(bytes.data()), bytes.size()}});
    });
    Rank::get().guard([&] { endpoint.barrier(); });
    if (rank_ != 0) adapters::set_writer({adapters::Voice::muted});
}

void Peers::witness(std::string_view deed) {
    constexpr std::uint64_t odd_multiplier = 0x9e3779b97f4a7c15;
    digest_ = (digest_ ^ std::hash<std::string_view>{}(deed)) * odd_multiplier;
}

void Peers::send(int to, std::string_view message) {
    Rank::get().guard([&] {
        fm::Endpoint& endpoint = Rank::get().endpoint();
        endpoint.send(to, handler_, std::as_bytes(std::span(message)), label_of(digest_));
        endpoint.extract(0);  // This rank may not call again for long, so nothing is held back.
    });
}

void Peers::send_to_others(std::string_view message) {
    for (int to = 0; to < size_; ++to)
        if (to != rank_) send(to, message);
}

std::string Peers::receive(int from) {
    std::deque<Arrival>& arrived = arrived_[from];
    Rank::get().guard([&] {
        while (arrived.empty()) Rank::get().endpoint().wait();
    });
    Arrival arrival = std::move(arrived.front());
    arrived.pop_front();
    if (arrival.digest != label_of(digest_)) refuse("the script does not do the same on every rank");
    return std::move(arrival.message);
}

void Peers::refuse(const std::string& reason) const {
    if (size_ > 1) give_up(reason);
}

void Peers::give_up(const std::string& reason) const {
    if (!committed_) adapters::fall_back(reason);
    adapters::fall_back(
        "the script went on after it seemed to end, and its output was written; it cannot now move to "
        "one rank, though " +
        reason + ". Run it with -n 1");
}

void Peers::commit() {
    committed_ = true;
    Rank::get().commit_and_go_on();
}

void Peers::leave() { Rank::get().close(); }

}  // namespace fmsim::sim::ns2
