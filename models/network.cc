#include "models/network.h"

#include <fmt/format.h>

#include <algorithm>

#include "models/run/balancing.h"
#include "models/run/collect.h"
#include "models/run/rank.h"
#include "models/run/workload.h"
#include "sim/plain_bytes.h"

namespace fmsim::models {
namespace {

constexpr std::uint64_t rounds_between_deadlock_checks = 64;

/// After a request to stop, its routes may be incomplete. They then give a poorer partition, and advance goes on with
/// the searches.
Schedule searched_schedule(const NetworkSpec& spec, sim::Team& team, const NetworkOptions& options) {
    Schedule schedule(spec, options.application ? all_destinations(spec) : destinations_of(spec),
                      options.saved.at);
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
          has_application(options.application),
          schedule(searched_schedule(spec, team, options)),
          owners(options.owners.empty() ? partition(schedule, team) : options.owners),
          rank(spec, registry, schedule, {owners, channels_of(spec), sim::never, has_application}, team,
               options.application, options.saved),
          rounds(team, options.protocol, rank, rank.context.kernel.placement(), rank.context.now()) {
        if (options.balance == Balance::automatic && team.size() > 1 && !has_application)
            balancing.emplace(rank, rounds, team, owners, [this](auto next) { move_nodes(std::move(next)); });
    }

    void move_nodes(std::vector<std::int32_t> next) {
        if (has_application) throw std::logic_error("the nodes of a network with an application cannot move");
        for (NodeId node = 0; node < owners.size(); ++node) nodes_moved += next.at(node) != owners[node];
        rank.change_owners(owners, {next, channels_of(spec)}, team);
        owners = std::move(next);
        rounds.follow(rank.context.kernel.placement(), rank.context.now(), sim::Part::resting);
        if (balancing) balancing->begin_survey();
    }

    /// A failure still to come may break a cycle, so until the last one there is no verdict.
    void check_for_deadlock() {
        const auto is_failure_to_come = [&](const LinkChange& change) {
            return change.kind == LinkChange::Kind::down && change.at >= rank.context.kernel.reached() &&
                   change.at < spec.duration;
        };
        if (!spec.has_pfc() || std::ranges::any_of(spec.changes, is_failure_to_come)) return;
        std::vector<PortId> cycle = find_pause_cycle(sim::all_gather_plain(team, rank.forwarding.queued.pause_facts()));
        if (!cycle.empty()) throw PauseDeadlock(std::move(cycle));
    }

    /// Makes `node` the one that acts, if the application may act there now.
    void act_at(NodeId node) {
        if (!has_application) throw std::logic_error("transfers and timers need an application");
        if (node >= spec.nodes.size() || !rank.context.owns(node))
            throw std::invalid_argument(fmt::format("node {} is not on this rank", node));
        if (running && node != rank.context.here) {
            throw std::logic_error(fmt::format("a callback at node {} acts at node {}, but may act only at its own",
                                               rank.context.here, node));
        }
        rank.context.here = node;
    }

    const NetworkSpec& spec;
    sim::Team& team;
    const bool has_application;
    bool running = false;
    std::uint64_t rounds_run = 0;
    std::uint64_t nodes_moved = 0;
    Schedule schedule;
    std::vector<std::int32_t> owners;
    Rank rank;
    sim::Rounds rounds;
    std::optional<Balancing> balancing;
};

Network::Network(const NetworkSpec& spec, const Registry& registry, sim::Team& team, const NetworkOptions& options)
    : state_(std::make_unique<State>(spec, registry, team, options)) {}

Network::~Network() = default;

bool Network::advance(Time limit) {
    State& state = *state_;
    const Time duration = state.spec.duration;
    Schedule& schedule = state.schedule;
    if (!schedule.search_some(state.team) || (now() < std::min(limit, duration) && !schedule.repair_some(now())))
        return true;
    state.running = true;
    limit = std::max(now(), std::min({limit, duration, state.rank.sampler.end_of_round(), schedule.end_of_round()}));
    const auto [reached, has_events] = state.balancing ? state.balancing->run(limit) : state.rounds.run(limit);
    state.running = false;
    const bool goes_on = duration == sim::never ? has_events : reached < duration;
    // A deadlock lasts, so the look at the end decides the outcome, and the others only save time.
    if (!goes_on || ++state.rounds_run % rounds_between_deadlock_checks == 0) state.check_for_deadlock();
    if (goes_on && state.rank.sampler.tally(state.team)) {
        throw RunFailure(
            fmt::format("the run has passed the limit of {} samples; raise record.interval, record fewer "
                        "links and flows, or give a duration",
                        state.spec.record.most_samples));
    }
    return goes_on;
}

Time Network::now() const { return state_->rank.context.kernel.reached(); }

Observations Network::take_observations() { return state_->rank.sampler.take_observations(); }

sim::Bytes Network::save() {
    if (state_->has_application) throw std::logic_error("a network with an application cannot be saved");
    return state_->rank.save();
}

Results Network::collect() { return collect_results(state_->rank, state_->team); }

void Network::move_nodes(std::vector<std::int32_t> owners) { state_->move_nodes(std::move(owners)); }

FlowShares Network::take_finished() { return state_->rank.connections.flows.take_finished(); }

Collector Network::collector() { return {state_->rank, state_->team}; }

std::uint32_t Network::start_transfer(NodeId from, NodeId to, std::uint64_t bytes, std::uint32_t transport,
                                      std::uint64_t tag) {
    state_->act_at(from);
    if (state_->schedule.topology().edges(from).empty())
        throw std::invalid_argument(fmt::format("node {} has no link", from));
    return state_->rank.connections.programs.send_embedded(to, bytes, transport, tag);
}

void Network::set_timer(NodeId node, Time at, std::uint64_t tag) {
    state_->act_at(node);
    state_->rank.connections.programs.set_embedded_timer(at, tag);
}

const std::vector<std::int32_t>& Network::owners() const { return state_->owners; }
std::uint64_t Network::nodes_moved() const { return state_->nodes_moved; }
sim::Protocol Network::protocol() const { return state_->rounds.protocol(); }
std::uint64_t Network::events() const { return state_->rank.events_run(); }
std::uint64_t Network::flows_completed() const { return state_->rank.connections.programs.flows_completed(); }

}  // namespace fmsim::models
