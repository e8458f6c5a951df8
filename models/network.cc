#include "models/network.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "models/link/rate_trace.h"
#include "models/run/balancing.h"
#include "models/run/callback_forecast.h"
#include "models/run/collect.h"
#include "models/run/rank.h"
#include "models/run/workload.h"
#include "sim/plain_bytes.h"

namespace fmsim::models {
namespace {

/// A round that ends at its limit counts as one step, as it may be very short.
constexpr std::uint64_t steps_per_round = 64;
constexpr std::uint64_t steps_between_deadlock_checks = 64 * steps_per_round;

/// After a request to stop, its routes may be incomplete. They then give a poorer partition, and advance goes on with
/// the searches.
Schedule searched_schedule(const NetworkSpec& spec, sim::Team& team, const NetworkOptions& options) {
    Schedule schedule(spec, destinations_of(spec), options.saved.at);
    const auto any_wants_stop = [&] {
        return std::ranges::count(sim::all_gather_plain<std::uint8_t>(team, {options.wants_stop()}), 1) > 0;
    };
    while (!schedule.search_some(team) && !any_wants_stop()) continue;
    return schedule;
}

std::vector<std::int32_t> partition(const Schedule& schedule, sim::Team& team) {
    if (team.size() == 1) return std::vector<std::int32_t>(schedule.topology().nodes());
    std::vector<std::int32_t> owners;
    if (team.rank() == 0) owners = Workload(schedule.topology(), schedule.routes()).partition(team.size());
    sim::return_free_memory();
    return sim::all_gather_plain(team, owners);
}

}  // namespace

struct Network::State {
    State(const NetworkSpec& network, const Registry& registry, sim::Team& ranks, const NetworkOptions& options)
        : spec(network),
          team(ranks),
          in_time_order(options.in_time_order),
          schedule(searched_schedule(spec, team, options)),
          owners(options.owners.empty() ? partition(schedule, team) : options.owners),
          rank(spec, registry, schedule, {owners, channels_of(spec), sim::never, in_time_order}, team,
               options.application, options.saved),
          rounds(team, options.protocol, rank, rank.context.kernel.placement(), rank.context.now()) {
        if (options.observer) rank.observe(*options.observer);
        if (options.balance == Balance::automatic && team.size() > 1)
            balancing.emplace(rank, rounds, team, owners, [this](auto next) { move_nodes(std::move(next)); });
    }

    void move_nodes(std::vector<std::int32_t> next) {
        for (NodeId node = 0; node < owners.size(); ++node) nodes_moved += next.at(node) != owners[node];
        rank.change_owners(owners, {next, channels_of(spec), sim::never, in_time_order}, team);
        owners = std::move(next);
        rounds.follow(rank.context.kernel.placement(), rank.context.now(), sim::Part::resting);
        if (balancing) balancing->begin_survey();
    }

    /// A failure still to come may break a cycle, so until the last one there is no verdict.
    void check_for_deadlock() {
        const auto is_failure_to_come = [&](const LinkChange& change) {
            return change.kind == LinkChange::Kind::down && change.at >= rank.context.kernel.reached() &&
                   change.at < spec.end();
        };
        if (!spec.has_pfc() || std::ranges::any_of(spec.changes, is_failure_to_come) ||
            std::ranges::any_of(spec.drive.changes, is_failure_to_come))
            return;
        std::vector<PortId> cycle = find_pause_cycle(sim::all_gather_plain(team, rank.forwarding.queued.pause_facts()));
        if (!cycle.empty()) throw PauseDeadlock(std::move(cycle));
    }

    /// Makes `node` the one that acts, if the application may act there now.
    void act_at(NodeId node) {
        if (spec.drive.driver != Driver::transfers) throw std::logic_error("this network takes no transfers");
        if (node >= spec.nodes.size() || !rank.context.owns(node))
            throw std::invalid_argument(fmt::format("node {} is not on this rank", node));
        if (running && node != rank.context.here) {
            throw std::logic_error(fmt::format("a callback at node {} acts at node {}, but may act only at its own",
                                               rank.context.here, node));
        }
        rank.context.here = node;
    }

    bool advance(Time limit);
    Time now() const { return rank.context.kernel.reached(); }

    /// Processes that a link joins within a slot must be in one group, so the kernel has to know of a shorter delay.
    void follow_delay(const LinkChange& change) {
        if (change.kind != LinkChange::Kind::set || spec.is_scale_up(change.link)) return;
        if (channels.empty()) {
            for (LinkId link = 0; link < spec.links.size(); ++link)
                channels.push_back({spec.links[link].a, spec.links[link].b, least_delay(spec.links[link].profiles)});
        }
        if (least_delay(change.profiles) >= channels[change.link].delay) return;
        channels = channels_of(spec);
        rank.context.kernel.change_owners({owners, channels, sim::never, in_time_order}, team.rank());
    }
    Time least_delay(ProfilePair profiles) const {
        return std::min(spec.profiles[profiles[0]].delay, spec.profiles[profiles[1]].delay);
    }

    const NetworkSpec& spec;
    sim::Team& team;
    const bool in_time_order;
    bool running = false;
    bool instant_is_open = false;
    /// Closing an instant has run events, and what they sent to other ranks has not left.
    bool has_unsent = false;
    std::uint64_t steps_since_check = 0;
    std::size_t driver_changes_known = spec.drive.changes.size();
    /// With delays no shorter than the kernel knows. Made when a driver first sets a link.
    std::vector<sim::Channel> channels;
    std::uint64_t nodes_moved = 0;
    Schedule schedule;
    std::vector<std::int32_t> owners;
    Rank rank;
    sim::Rounds rounds;
    std::optional<Balancing> balancing;
    std::optional<CallbackForecast> forecast;
};

Network::Network(const NetworkSpec& spec, const Registry& registry, sim::Team& team, const NetworkOptions& options)
    : state_(std::make_unique<State>(spec, registry, team, options)) {}

Network::~Network() = default;

bool Network::State::advance(Time limit) {
    const Time end = spec.end();
    if (!schedule.search_some(team) || (now() < std::min(limit, end) && !schedule.repair_some(now()))) return true;
    running = true;
    limit = std::max(now(), std::min({limit, end, rank.sampler.end_of_round(), schedule.end_of_round()}));
    const auto [reached, has_events] = balancing ? balancing->run(limit) : rounds.run(limit);
    running = has_unsent = false;
    const bool goes_on = end == sim::never ? has_events : reached < end;
    // A deadlock lasts, so the look at the end decides the outcome, and the others only save time.
    steps_since_check += reached < limit ? steps_per_round : 1;
    if (!goes_on || steps_since_check >= steps_between_deadlock_checks) {
        steps_since_check = 0;
        check_for_deadlock();
    }
    if (goes_on && rank.sampler.tally(team)) {
        throw RunFailure(
            fmt::format("the run has passed the limit of {} samples; raise record.interval, record fewer "
                        "links and flows, or give a duration or a record.stop",
                        spec.record.most_samples));
    }
    return goes_on;
}

bool Network::advance(Time limit) {
    if (state_->instant_is_open && limit <= now()) return true;
    close_instant();
    state_->rank.withholds_samples_at = sim::never;
    return state_->advance(limit);
}

bool Network::advance_openly(Time limit) {
    close_instant();
    state_->rank.withholds_samples_at = limit;
    return state_->advance(limit);
}

void Network::reopen_instant() {
    if (state_->instant_is_open || state_->rank.withholds_samples_at != now()) return;
    state_->rank.context.kernel.reopen_last_instant();
    state_->instant_is_open = true;
}

void Network::close_instant() {
    State& state = *state_;
    if (!std::exchange(state.instant_is_open, false)) return;
    const std::uint64_t events_before = events();
    // No packet can reach another node within it.
    state.running = true;
    state.rank.run_before(now() + Time{1}, std::numeric_limits<std::uint64_t>::max());
    state.running = false;
    state.has_unsent |= events() != events_before;
}

Time Network::limit_for_callbacks(Listening listening) {
    State& state = *state_;
    if (!state.forecast) state.forecast.emplace(state.rank.context, state.rank.connections);
    const Time next = state.has_unsent ? now() - Time{1} : state.rank.next_live_event();
    return std::max(now(), state.forecast->limit_of_step(next, listening));
}

std::uint64_t Network::digest() {
    const auto digests = sim::all_gather_plain(state_->team, std::vector{state_->rank.context.totals().digest});
    return std::accumulate(digests.begin(), digests.end(), std::uint64_t{0});
}

Time Network::next_event() {
    Time next = state_->rank.next_live_event();
    if (state_->has_unsent) next = std::min(next, state_->rank.context.kernel.next_unsent());
    return next < state_->spec.end() ? next : sim::never;
}

void Network::follow_spec() {
    State& state = *state_;
    for (; state.driver_changes_known < state.spec.drive.changes.size(); ++state.driver_changes_known) {
        const LinkChange& change = state.spec.drive.changes[state.driver_changes_known];
        state.schedule.expect(change, now());
        state.follow_delay(change);
    }
    state.rank.actions.follow_spec();
    state.rank.sampler.follow_spec();
}

PortState Network::read_port(PortId port) {
    Forwarding& forwarding = state_->rank.forwarding;
    const LinkState driven = state_->schedule.as_driven(port / 2);
    const LinkProfile& link = state_->spec.profiles[driven.profiles[port % 2]];
    if (state_->spec.is_scale_up(port / 2)) {
        const ScaleUpLinks::Sent sent = forwarding.scale_up.sent_by(port, now());
        return {.rate = link.rate,
                .delay = link.delay,
                .is_up = true,
                .sent_packets = sent.chunks,
                .sent_bytes = sent.bytes};
    }
    const Port& found = forwarding.ports.find(port);
    const PortReading reading = forwarding.read(found, now());
    bool is_paused = false;
    for (std::uint32_t slot = 0; slot < forwarding.queued.slots().size(); ++slot)
        is_paused |= forwarding.queued.is_paused(found, slot);
    const BitRate rate = link.trace == none ? link.rate : state_->spec.rate_traces[link.trace]->rate_at(now());
    return {.rate = link.in_outage ? BitRate{} : rate,
            .delay = link.delay,
            .loss = link.mean_loss(),
            .is_up = driven.is_up,
            .is_paused = is_paused,
            .queue_packets = reading.waiting.packets,
            .queue_bytes = reading.waiting.bytes,
            .sent_packets = reading.sent.packets,
            .sent_bytes = reading.sent.bytes,
            .drops = forwarding.ports.counts(found).drops,
            .marks = forwarding.ports.counts(found).marks};
}

void Network::read_flow(FlowId flow, FlowState& state) { state_->rank.connections.read(flow, state); }

Time Network::now() const { return state_->now(); }

Observations Network::take_observations() { return state_->rank.sampler.take_observations(); }

sim::Bytes Network::save() { return state_->rank.save(); }

Results Network::collect() { return collect_results(state_->rank, state_->team); }

void Network::move_nodes(std::vector<std::int32_t> owners) { state_->move_nodes(std::move(owners)); }

FlowShares Network::take_finished() {
    FlowShares shares = state_->rank.connections.flows.take_finished();
    shares.jobs = state_->rank.connections.programs.log.take();
    return shares;
}

Collector Network::collector() { return {state_->rank, state_->team}; }

std::uint32_t Network::start_transfer(NodeId from, NodeId to, std::uint64_t bytes, std::uint64_t tag) {
    state_->act_at(from);
    const NetworkSpec& spec = state_->spec;
    if (state_->schedule.topology().edges(from).empty() && !(to < spec.nodes.size() && spec.share_server(from, to)))
        throw std::invalid_argument(
            fmt::format("node {} has no link{}", from, spec.nvswitch_of(from) == none ? "" : " out of its server"));
    return state_->rank.connections.programs.start_transfer(to, bytes, tag);
}

void Network::set_timer(NodeId node, Time at, std::uint64_t tag) {
    state_->act_at(node);
    state_->rank.connections.programs.set_driver_timer(at, tag);
}

const std::vector<std::int32_t>& Network::owners() const { return state_->owners; }
std::uint64_t Network::nodes_moved() const { return state_->nodes_moved; }
sim::Protocol Network::protocol() const { return state_->rounds.protocol(); }
std::uint64_t Network::events() const { return state_->rank.events_run(); }
std::uint64_t Network::flows_completed() const { return state_->rank.connections.programs.flows_completed(); }

}  // namespace fmsim::models
