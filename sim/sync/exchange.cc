#include "sim/sync/exchange.h"

#include <fmt/format.h>

#include <stdexcept>

namespace fmsim::sim {

Exchange::Exchange(TeamEndpoint& endpoint, const SyncSetup& setup, const RankGraph& graph)
    : endpoint_(endpoint),
      setup_(setup),
      meter_(setup.ledger.meter),
      graph_(graph),
      rank_(endpoint.rank()),
      reduction_(endpoint, graph.working),
      place_(endpoint.size()),
      handler_(endpoint.whole(), [this](fm::Message& message) { on_batch(message); }),
      end_handler_(endpoint.whole(), [this](fm::Message& message) { on_end_of_round(message); }) {}

Exchange::Request::Request(Exchange& exchange)
    : scope_(exchange), waiting_(exchange.endpoint_.whole(), exchange.setup_.ledger) {}

Exchange::Request::Scope::Scope(Exchange& owner) : exchange(owner), waited_before(owner.meter_.waited()) {
    exchange.deliver_held();
    exchange.in_request_ = true;
}

Exchange::Request::Scope::~Scope() {
    exchange.in_request_ = false;
    if (!channel) return;
    ChannelWait& sum = exchange.setup_.ledger.channel_waits[channel->from];
    sum = {channel->from, channel->to, channel->lookahead, sum.waited + exchange.meter_.waited() - waited_before};
}

void Exchange::send(int to, Time earliest, Time promised, std::span<const std::byte> batch) {
    if (graph_.lookahead_to.at(to) == never)
        throw std::logic_error(fmt::format("rank {} sent to rank {}, which is not its neighbour", rank_, to));
    if (earliest < promised)
        throw std::logic_error(
            fmt::format("rank {} sent rank {} an event at {} ps, but its lookahead allows none before {} ps", rank_, to,
                        earliest.count(), promised.count()));

    sent_.combine(
        {.next = earliest, .bound = saturating_add(earliest, graph_.least_lookahead[to]), .bounding_rank = to});
    std::uint32_t& place = place_[to];
    if (const int member = reduction_.place_of(to); place >= notices_.size() || notices_[place].to != member) {
        place = static_cast<std::uint32_t>(notices_.size());
        notices_.push_back({member, 0});
    }
    ++notices_[place].batches;
    setup_.ledger.bytes_sent += batch.size();
    // Sending may wait for room, which short batches hardly fill before the next request.
    std::optional<Waiting> waiting;
    std::optional<Request> receiving;
    if (batch.size() >= WaitMeter::bytes_worth_timing) {
        if (setup_.participant.receives_while_sending()) {
            receiving.emplace(*this);
        } else {
            waiting.emplace(endpoint_.whole(), setup_.ledger);
        }
    }
    endpoint_.send(to, handler_.id(), batch, static_cast<int>(reduction_.started() % epochs), round_parity_);
}

void Exchange::start_reduction(Time next, Time granted, bool wants_pause) {
    Tally own = std::exchange(sent_, {});
    own.combine(
        {next, saturating_add(next, graph_.least_lookahead[rank_]), granted, wants_pause, rank_, meter_.path()});
    reduction_.start(own, notices_);
    notices_.clear();
    reducing_ = true;
}

std::optional<Tally> Exchange::poll_reduction() {
    std::uint64_t& received = received_[(reduction_.started() - 1) % epochs];
    if (!reduction_.advance() || received < reduction_.batches_expected()) return std::nullopt;
    received = 0;
    reducing_ = false;
    const Tally all = reduction_.finish();
    meter_.hear(all.path, WaitMeter::Route::reduction);
    return all;
}

void Exchange::announce_end_of_round(const Grant& end) {
    if (rank_ != graph_.working.front() || std::ssize(graph_.working) == endpoint_.size()) return;
    const EndOfRound news{end.before, end.next_anywhere, meter_.path()};
    for (int rank = 0; rank < endpoint_.size(); ++rank) {
        if (!std::ranges::binary_search(graph_.working, rank))
            endpoint_.send(rank, end_handler_.id(), std::as_bytes(std::span(&news, 1)));
    }
    endpoint_.flush();
}

Grant Exchange::await_end_of_round() {
    const WaitMeter::Duration began = meter_.elapsed();
    while (ends_.empty()) endpoint_.wait();
    if (graph_.part == Part::resting) setup_.ledger.rested += meter_.elapsed() - began;
    const EndOfRound end = ends_.front();
    ends_.pop_front();
    meter_.hear(end.path, WaitMeter::Route::message);
    return {end.before, true, end.next_anywhere};
}

void Exchange::on_end_of_round(fm::Message& message) { message.receive(&ends_.emplace_back(), sizeof(EndOfRound)); }

void Exchange::on_batch(const fm::Message& message) {
    ++arrivals_;
    ++received_[message.envelope().src_id];
    const int round_parity = message.envelope().dest_id;
    const int from = endpoint_.source_of(message);
    const auto batch = message.unread();
    if (in_request_ && round_parity == round_parity_) return deliver(from, batch);
    HeldBatches& held = held_[round_parity];
    held.entries.push_back({from, batch.size()});
    held.bytes.insert(held.bytes.end(), batch.begin(), batch.end());
}

/// Taking in a batch is work, though it falls within a wait.
void Exchange::deliver(int from, std::span<const std::byte> batch) {
    if (batch.size() < WaitMeter::bytes_worth_timing) return setup_.participant.receive(from, batch);
    meter_.end_wait();
    setup_.participant.receive(from, batch);
    meter_.resume_wait();
}

void Exchange::deliver_held() {
    HeldBatches& held = held_[round_parity_];
    std::span<const std::byte> rest = held.bytes;
    for (const auto& [from, length] : held.entries) {
        setup_.participant.receive(from, rest.first(length));
        rest = rest.subspan(length);
    }
    held.entries.clear();
    held.bytes.clear();
}

}  // namespace fmsim::sim
