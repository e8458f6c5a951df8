#include "sim/team.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <stdexcept>

#include "sim/plain_bytes.h"
#include "sim/sync/collectives.h"
#include "sim/sync/protocols.h"
#include "sim/sync/reduction.h"
#include "sim/waiting/launch_stats.h"
#include "sim/waiting/verdict.h"

namespace fmsim::sim {
namespace {

/// Null messages pay where one short lookahead would force short windows on many ranks that do not need them.
/// docs/synchronisation.md has the measurements.
Protocol choose_protocol(const RankGraph& graph) {
    constexpr int much_longer = 8;
    int hurried = 0;
    int at_ease = 0;
    for (const Time lookahead : graph.least_lookahead)
        if (lookahead != never) ++(lookahead / much_longer < graph.shortest ? hurried : at_ease);
    return at_ease > 1 && at_ease >= hurried ? Protocol::null_message : Protocol::window;
}

/// How long a reduction takes while no rank is busy. Ranks that began apart wait in turns, so several are timed
/// together.
std::chrono::nanoseconds time_idle_reduction(TeamEndpoint& endpoint, Reduction& reduction, WallClock& clock) {
    constexpr int trials = 3;
    constexpr int reductions_per_trial = 4;
    auto least = std::chrono::nanoseconds::max();
    for (int trial = 0; trial < trials; ++trial) {
        const std::chrono::nanoseconds began = clock.now();
        for (int i = 0; i < reductions_per_trial; ++i) {
            reduction.start({}, {});
            while (!reduction.advance()) endpoint.wait();
            reduction.finish();
        }
        least = std::min(least, clock.now() - began);
    }
    return least / reductions_per_trial;
}

std::vector<int> ranks_below(int size) {
    std::vector<int> ranks(size);
    std::iota(ranks.begin(), ranks.end(), 0);
    return ranks;
}

}  // namespace

struct Team::State {
    State(std::optional<TeamEndpoint> own_members, const char* call, std::unique_ptr<WallClock> own_clock)
        : members(std::move(own_members)),
          endpoint(members && members->size() > 1 ? &*members : nullptr),
          clock(std::move(own_clock)),
          ledger{WaitMeter(*clock), call} {
        if (!endpoint) return;
        ledger.channel_waits.resize(endpoint->size());
        collectives.emplace(*endpoint, ledger);
    }

    std::optional<TeamEndpoint> members;
    TeamEndpoint* endpoint;  ///< Null in a team of one,
    std::unique_ptr<WallClock> clock;
    Ledger ledger;
    std::optional<Collectives> collectives;  ///< which has none of these either.
    bool measuring = false;
    bool shows_stats = false;
};

Team::Team() : state_(std::make_unique<State>(std::nullopt, "", make_system_clock())) {}

Team::Team(fm::Endpoint& endpoint, const char* call) : Team(endpoint, call, make_system_clock()) {}

Team::Team(fm::Endpoint& endpoint, const char* call, std::unique_ptr<WallClock> clock)
    : state_(std::make_unique<State>(TeamEndpoint(endpoint, ranks_below(endpoint.size())), call, std::move(clock))) {}

Team::Team(fm::Endpoint& endpoint, std::vector<int> members, const char* call)
    : state_(std::make_unique<State>(TeamEndpoint(endpoint, std::move(members)), call, make_system_clock())) {}

Team::~Team() = default;

int Team::rank() const { return state_->endpoint ? state_->endpoint->rank() : 0; }
int Team::size() const { return state_->endpoint ? state_->endpoint->size() : 1; }
int Team::job_rank(int rank) const { return state_->members ? state_->members->job_rank(rank) : rank; }
bool Team::shares_memory_with(int other) const {
    return !state_->endpoint || state_->endpoint->whole().shares_memory_with(job_rank(other));
}

void Team::enter(const char* call) { state_->ledger.call = call; }

void Team::broadcast(Bytes& block) {
    if (state_->collectives) state_->collectives->broadcast(block);
}

void Team::broadcast_in_place(std::span<std::byte> values) {
    Bytes block(values.begin(), values.end());
    broadcast(block);
    if (block.size() != values.size()) throw std::logic_error("the ranks differ in their number of processes");
    std::ranges::copy(block, values.begin());
}

std::vector<Bytes> Team::gather(Bytes block) {
    if (state_->collectives) return state_->collectives->gather(std::move(block));
    std::vector<Bytes> blocks;
    blocks.push_back(std::move(block));
    return blocks;
}

std::vector<Bytes> Team::all_gather(Bytes block) {
    return state_->collectives ? state_->collectives->all_gather(std::move(block)) : gather(std::move(block));
}

void Team::send(int to, std::span<const std::byte> block) { state_->collectives.value().send(to, block); }

Bytes Team::receive(int from) { return state_->collectives.value().receive(from); }

std::unique_ptr<Synchronizer> Team::synchronize(Protocol protocol, Participant& participant,
                                                std::span<const Neighbour> neighbours, Time start, Time longest_step,
                                                Part part) {
    State& state = *state_;
    const SyncSetup setup{participant, state.ledger, start, longest_step};
    const auto synchronizer_for = [&](RankGraph graph) {
        if (protocol == Protocol::automatic) protocol = choose_protocol(graph);
        if (!state.endpoint) return make_solo(setup, protocol);
        return (protocol == Protocol::window ? make_window : make_null_message)(*state.endpoint, setup,
                                                                                std::move(graph));
    };
    auto synchronizer = synchronizer_for(RankGraph(*this, neighbours, part));
    if (state.endpoint) {
        // No rank may send before every rank has its handlers.
        const Waiting waiting(state.endpoint->whole(), state.ledger);
        state.endpoint->barrier();
    }
    if (!start_measuring()) return synchronizer;
    return with_stats(std::move(synchronizer), *this, state.ledger, participant);
}

bool Team::start_measuring() {
    State& state = *state_;
    if (std::exchange(state.measuring, true)) return state.shows_stats;
    std::optional<Reduction> reduction;
    if (state.endpoint) reduction.emplace(*state.endpoint, ranks_below(size()));
    // No rank returns from this before every rank has the reduction's handler.
    state.shows_stats = all_gather({std::byte{launched_with_stats()}}).front().front() != std::byte{0};
    if (reduction)
        state.ledger.meter.start(time_idle_reduction(*state.endpoint, *reduction, *state.clock), reduction->steps());
    else
        state.ledger.meter.start({}, 1);
    state.ledger.bytes_sent = 0;
    return state.shows_stats;
}

Effort Team::effort() {
    WaitMeter& meter = state_->ledger.meter;
    const TimeSplit time = meter.split();
    return {time.total(), time.work, meter.cpu_delay()};
}

RankReport Team::own_report() {
    Ledger& ledger = state_->ledger;
    RankReport own{ledger.meter.split(), ledger.grants, ledger.bytes_sent, ledger.longest_channel_wait()};
    // To the meter, a resting rank waits for those that took over its work.
    const std::chrono::nanoseconds rested = std::min(ledger.rested, own.time.waiting_for(WaitCause::slower_rank));
    own.time.waiting_for(WaitCause::slower_rank) -= rested;
    own.time.waiting_for(WaitCause::cpu) += rested;
    return own;
}

std::vector<RankReport> Team::gather_reports() {
    Bytes bytes;
    append_plain(bytes, own_report());
    std::vector<RankReport> ranks;
    for (std::span<const std::byte> block : gather(std::move(bytes))) ranks.push_back(take_plain<RankReport>(block));
    rule_out_bandwidth(ranks);
    return ranks;
}

}  // namespace fmsim::sim
