// How a driven run begins, and its driver's actions.
#include "scenarios/drive/driven_run.h"

#include <fmt/format.h>

#include "scenarios/drive/driven_state.h"

namespace fmsim::scenarios {

DrivenRun::State::State(const DrivenRun& run, const Source& source, const std::optional<std::string>& text,
                        sim::Team& ranks, fm::Job* own_job, DrivenOptions chosen)
    : options(std::move(chosen)),
      team(ranks),
      job(own_job),
      build(std::make_shared<const Build>(build_with(source.plugins))),
      driven(source, text, options.driver, build->registry, team, job, options.warn),
      callbacks(run, scenario.node_names) {
    if (!options.keeps_results) scenario.spec.record = {};
    begin({});
}

DrivenRun::State::State(const DrivenRun& run, State& original, sim::Team& own_team, DrivenOptions chosen)
    : options(std::move(chosen)),
      team(own_team),
      job(original.job),
      build(original.build),
      driven(original.driven),
      callbacks(run, scenario.node_names),
      gathered(original.gathered),
      flow_states(original.flow_states) {
    const std::array saved{original.network->save()};
    begin(models::SavedStates::of(saved));
}

void DrivenRun::State::begin(models::SavedStates saved) {
    if (scenario.spec.is_steered() && team.size() > 1) throw std::logic_error("a steered run has one rank");
    if (leads() && !options.out.empty()) {
        // The driver may change its folder before the end.
        const Destination destination{std::filesystem::absolute(options.out), options.force};
        failing_job_on_error(job, [&] { output = claim_folder(scenario.name, destination, *build); });
    }
    network.emplace(
        scenario.spec, build->registry, team,
        models::NetworkOptions{.protocol = options.protocol,
                               .balance = options.has_state_at_nodes ? models::Balance::off : options.balance,
                               .saved = std::move(saved),
                               .application = &callbacks,
                               .in_time_order = options.has_state_at_nodes});
    setup = Clock::now() - started;
}

NodeId DrivenRun::State::checked(NodeId node) const {
    if (node < scenario.spec.nodes.size()) return node;
    throw std::out_of_range(fmt::format("there is no node {}: the network has {}", node, scenario.spec.nodes.size()));
}

DrivenRun::DrivenRun(const Source& source, const std::optional<std::string>& text, sim::Team& team, fm::Job* job,
                     const DrivenOptions& options)
    : state_(std::make_unique<State>(*this, source, text, team, job, options)) {}

DrivenRun::DrivenRun(DrivenRun& original, sim::Team& team, const std::filesystem::path& out, bool force) {
    DrivenOptions options = original.state_->options;
    options.out = out;
    options.force = force;
    state_ = std::make_unique<State>(*this, *original.state_, team, std::move(options));
}

DrivenRun::~DrivenRun() = default;

const Scenario& DrivenRun::scenario() const { return state_->scenario; }

NodeId DrivenRun::node(std::string_view name) const {
    Graph& graph = state_->driven.graph();
    if (const std::optional<NodeId> node = graph.find_node(name)) return *node;
    throw InputError(in_quotes(name) + ' ' + graph.unknown_node(name));
}

std::string_view DrivenRun::name(NodeId node) const { return scenario().node_names[state_->checked(node)]; }

bool DrivenRun::owns(NodeId node) const {
    return state_->network->owners()[state_->checked(node)] == state_->team.rank();
}

Time DrivenRun::now() const { return state_->callbacks.time().value_or(state_->network->now()); }

Transfer DrivenRun::start_transfer(NodeId from, NodeId to, std::uint64_t bytes, std::uint64_t tag) {
    State& state = *state_;
    const std::uint32_t number = state.usable().start_transfer(state.checked(from), state.checked(to), bytes, tag);
    state.callbacks.expect_transfer();
    if (state.options.keeps_results) state.transfers.push_back({{from, to, bytes, now()}, number, tag});
    return {from, to, number, bytes, tag};
}

void DrivenRun::set_timer(NodeId node, Time at, std::function<void()> callback) {
    if (!state_->options.has_state_at_nodes) throw std::logic_error("timers need nodes that stay in place");
    state_->usable().set_timer(state_->checked(node), at, state_->callbacks.next_timer());
    state_->callbacks.expect_timer(std::move(callback));
}

void DrivenRun::change_links(std::string_view event) {
    models::Network& network = state_->steered();
    state_->driven.change_links(now(), event);
    network.follow_spec();
}

TrafficEntry DrivenRun::add_traffic(std::string_view entry) {
    models::Network& network = state_->steered();
    const std::size_t warned = scenario().warnings.size();
    state_->driven.add_traffic(now(), entry);
    network.follow_spec();
    std::ranges::for_each(std::span(scenario().warnings).subspan(warned), state_->options.warn);
    return scenario().entries.back();
}

void DrivenRun::hold_flow(FlowId flow, models::Hold hold) {
    models::Network& network = state_->steered();
    state_->driven.hold({now(), flow, hold});
    network.follow_spec();
    state_->flow_states[flow].hold = hold;
}

std::unique_ptr<DrivenRun> DrivenRun::fork(sim::Team& team, const std::filesystem::path& out, bool force) {
    state_->steered();
    return std::unique_ptr<DrivenRun>(new DrivenRun(*this, team, out, force));
}

}  // namespace fmsim::scenarios
