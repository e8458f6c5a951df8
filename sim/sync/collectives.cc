#include "sim/sync/collectives.h"

#include <algorithm>
#include <bit>
#include <string_view>

#include "sim/plain_bytes.h"

namespace fmsim::sim {
namespace {

/// A block travels in parts, as a message's length is limited and its receiver holds all of it once more.
constexpr std::size_t part_bytes = std::size_t{4} << 20;
/// The kinds of message. The one that ends a block carries its sender's critical path.
constexpr int part_of_block = 0;
constexpr int end_of_block = 1;

Bytes join(const std::vector<Bytes>& blocks) {
    Bytes joined;
    for (const Bytes& block : blocks) {
        append_plain(joined, std::uint64_t{block.size()});
        joined.insert(joined.end(), block.begin(), block.end());
    }
    return joined;
}

std::vector<Bytes> split(std::span<const std::byte> joined) {
    std::vector<Bytes> blocks;
    while (!joined.empty()) {
        const auto length = take_plain<std::uint64_t>(joined);
        const auto block = joined.first(length);
        blocks.emplace_back(block.begin(), block.end());
        joined = joined.subspan(length);
    }
    return blocks;
}

/// FNV-1a, which is the same in every build, from a basis that differs with the handler's number.
std::uint32_t purpose_of(std::string_view call, int handler) {
    std::uint32_t hash = 2166136261U + static_cast<std::uint32_t>(handler);
    for (const char c : call) hash = (hash ^ static_cast<unsigned char>(c)) * 16777619U;
    return hash;
}

}  // namespace

Collectives::Collectives(TeamEndpoint& endpoint, Ledger& ledger)
    : endpoint_(endpoint),
      ledger_(ledger),
      handler_(endpoint.whole(), [this](fm::Message& message) { on_part(message); }) {
    // No rank may send before every rank has its handler, nor to one that would take the blocks for something else.
    const Waiting waiting(endpoint_.whole(), ledger_);
    endpoint_.barrier(purpose_of(ledger_.call, handler_.id()));
}

/// Down a binomial tree: a rank's parent is its number without the highest bit.
void Collectives::broadcast(Bytes& block) {
    const int rank = endpoint_.rank();
    const auto highest_bit = static_cast<int>(std::bit_floor(static_cast<unsigned>(rank)));
    if (rank != 0) block = receive(rank - highest_bit);
    for (int bit = std::max(1, 2 * highest_bit); rank + bit < endpoint_.size(); bit *= 2) send(rank + bit, block);
}

std::vector<Bytes> Collectives::gather(Bytes block) {
    std::vector<Bytes> blocks;
    if (endpoint_.rank() != 0) {
        send(0, block);
        return blocks;
    }
    blocks.push_back(std::move(block));
    for (int rank = 1; rank < endpoint_.size(); ++rank) blocks.push_back(receive(rank));
    return blocks;
}

std::vector<Bytes> Collectives::all_gather(Bytes block) {
    Bytes joined = join(gather(std::move(block)));
    broadcast(joined);
    return split(joined);
}

void Collectives::send(int to, std::span<const std::byte> block) {
    const Waiting waiting(endpoint_.whole(), ledger_);
    ledger_.bytes_sent += block.size();
    while (!block.empty()) {
        const auto part = block.first(std::min(block.size(), part_bytes));
        block = block.subspan(part.size());
        // Files and results travel as blocks.
        endpoint_.whole().send_private(endpoint_.job_rank(to), handler_.id(), part, part_of_block);
    }
    const CriticalPath path = ledger_.meter.path();
    endpoint_.send(to, handler_.id(), std::as_bytes(std::span(&path, 1)), end_of_block);
    endpoint_.flush();
}

Bytes Collectives::receive(int from) {
    const Waiting waiting(endpoint_.whole(), ledger_);
    auto& whole = inboxes_[from].whole;
    while (whole.empty()) endpoint_.wait();
    ledger_.meter.hear(whole.front().path, WaitMeter::Route::message);
    Bytes block = std::move(whole.front().block);
    whole.pop_front();
    return block;
}

void Collectives::on_part(fm::Message& message) {
    Inbox& inbox = inboxes_[endpoint_.source_of(message)];
    if (message.envelope().src_id == part_of_block) return endpoint_.whole().receive_private(message, inbox.partial);
    CriticalPath path;
    message.receive(&path, sizeof path);
    inbox.whole.push_back({std::exchange(inbox.partial, {}), path});
}

}  // namespace fmsim::sim
