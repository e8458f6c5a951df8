#include "scenarios/drive/driven_run.h"

#include <fmt/format.h>

#include "scenarios/drive/callbacks.h"
#include "scenarios/drive/driven_scenario.h"
#include "scenarios/drive/gathered.h"
#include "scenarios/run/gather_results.h"
#include "scenarios/run/rank_facts.h"
#include "scenarios/run/runner.h"
#include "sim/kernel/rounds.h"
#include "sim/plain_bytes.h"

namespace fmsim::scenarios {
namespace {

using sim::never;

constexpr Time tick{1};

/// What a rank tells the others between two steps towards a callback.
struct Outlook {
    Time earliest_callback = never;
    Time limit = never;
    std::int64_t awaited = 0;
    std::uint64_t is_overdue = 0;  ///< Not 0 if the call has taken long enough.
};

struct StartedTransfer {
    models::TimedMessage message;
    std::uint64_t number;
    std::uint64_t tag;
};

}  // namespace

class DrivenRun::State {
public:
    State(const DrivenRun& run, const Source& source, const std::optional<std::string>& text, sim::Team& ranks,
          fm::Job* own_job, DrivenOptions chosen)
        : options(std::move(chosen)),
          team(ranks),
          job(own_job),
          build(std::make_shared<const Build>(build_with(source.plugins))),
          driven(source, text, options.driver, build->registry, team, job, options.warn),
          callbacks(run, scenario.node_names) {
        if (!options.keeps_results) scenario.spec.record = {};
        begin({});
    }

    State(const DrivenRun& run, State& original, sim::Team& own_team, DrivenOptions chosen)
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

    /// For any call but those of a callback.
    models::Network& idle() {
        if (callbacks.time() && ended.empty()) throw std::logic_error("a callback cannot run or read the network");
        return usable();
    }
    models::Network& usable() {
        if (!ended.empty()) throw std::logic_error(ended);
        return *network;
    }
    models::Network& steered() {
        if (!scenario.spec.is_steered()) throw std::logic_error("this run takes only transfers");
        return idle();
    }

    /// Calls `step`, which runs the network, and keeps what that has measured.
    auto run(auto step) {
        idle();
        try {
            const auto outcome = step();
            keep_measurements();
            return outcome;
        } catch (const models::RunFailure& error) {
            failure = describe(error, scenario);
            ended = "the run has failed: " + failure;
            keep_measurements();
            throw std::runtime_error(failure);
        } catch (...) {
            ended = "an earlier error has ended the run";
            throw;
        }
    }

    Step step_to_callback(Time last) {
        const Time after_last = sim::saturating_add(last, tick);
        const Clock::time_point deadline = Clock::now() + sim::Rounds::usual_length;
        callbacks.take_earliest();
        network->close_instant();
        for (bool goes_on = true, has_stepped = false;; has_stepped = true) {
            const Outlook all = agree({callbacks.take_earliest(), network->limit_for_callbacks(callbacks.listening()),
                                       callbacks.awaited(), Clock::now() >= deadline});
            const Time now = network->now();
            const bool at_callback = all.earliest_callback != never;
            const bool is_over = std::min(now, last) >= scenario.spec.end() || (!goes_on && last == never);
            if (at_callback || is_over || now > last || (all.is_overdue && has_stepped && now < last)) {
                if (at_callback || !is_over) network->reopen_instant();
                if (at_callback && network->now() != all.earliest_callback) refuse_to_stop(all.earliest_callback);
                return {at_callback || (!is_over && (goes_on || now <= last)), at_callback};
            }
            goes_on = network->advance_openly(std::min(after_last, all.awaited == 0 ? never : all.limit));
        }
    }

    NodeId checked(NodeId node) const {
        if (node < scenario.spec.nodes.size()) return node;
        throw std::out_of_range(
            fmt::format("there is no node {}: the network has {}", node, scenario.spec.nodes.size()));
    }

    Outcome finish() {
        Outcome outcome;
        Summary& summary = outcome.summary;
        summary.error = std::exchange(failure, {});
        summary.partial = !summary.error.empty();
        ended = "the run has finished";
        summary.run = gather_run_facts(*network, team, job);
        summary.run.setup = setup;
        gather_transfers();
        if (leads()) {
            driven.resolve();
            if (!output) output = claim_folder(scenario.name, {}, *build);
            output->begin(scenario, {.warnings = scenario.warnings}, {});
        }
        gathered.hand_over(team, output.get());
        Findings findings = gather_results(*network, gathered.packer(), scenario, team, output.get());
        update_peak_memory(summary.run, team);
        summary.totals = findings.totals;
        if (leads()) {
            summary.warnings = scenario.warnings;
            publish_results(findings, summary, scenario, build->registry, *output, {started, options.warn});
            outcome.folder = std::exchange(output, nullptr)->folder().path();
        }
        sim::Bytes verdict = encode(summary.warnings, summary.error);
        team.broadcast(verdict);
        if (!leads()) decode(verdict, summary.warnings, summary.error);
        return outcome;
    }

    const Clock::time_point started = Clock::now();
    const DrivenOptions options;
    sim::Team& team;
    fm::Job* const job;
    const std::shared_ptr<const Build> build;
    DrivenScenario driven;
    Scenario& scenario = driven.scenario();
    Callbacks callbacks;
    Gathered gathered;
    std::vector<StartedTransfer> transfers;
    /// With steering: what has left the network of each flow, and its hold.
    std::unordered_map<FlowId, models::FlowState> flow_states;
    std::unique_ptr<RunOutput> output;
    std::optional<models::Network> network;
    Clock::duration setup{};
    /// Why the run takes no more calls, if it does not.
    std::string ended;
    /// Of a run that has failed, and can still get its results.
    std::string failure;

private:
    bool leads() const { return team.rank() == 0; }

    void begin(models::SavedStates saved) {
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

    Outlook agree(const Outlook& own) {
        if (team.size() == 1) return own;
        Outlook all;
        for (const Outlook& each : sim::all_gather_plain(team, std::vector{own})) {
            all = {std::min(all.earliest_callback, each.earliest_callback), std::min(all.limit, each.limit),
                   all.awaited + each.awaited, all.is_overdue | each.is_overdue};
        }
        return all;
    }

    [[noreturn]] static void refuse_to_stop(Time callback) {
        throw std::runtime_error(
            fmt::format("the network cannot stop at the callback of {}: its transport set the timer that led to it "
                        "less than the shortest link's delay before",
                        format_time(callback)));
    }

    void keep_measurements() {
        const models::FlowShares shares = network->take_finished();
        if (scenario.spec.is_steered()) note_ends(shares);
        if (!options.keeps_results) return;
        gathered.add(shares);
        if (records_anything(scenario.spec.record))
            gathered.add(gather_observations(network->take_observations(), team));
    }

    void note_ends(const models::FlowShares& shares) {
        for (const models::SinkShare& sink : shares.sinks) {
            Time& finish = flow_states[static_cast<FlowId>(sink.flow)].finish;
            finish = std::min(finish, sink.finish);
        }
        for (const models::SourceShare& source : shares.sources) {
            models::FlowState& state = flow_states[static_cast<FlowId>(source.flow)];
            state.start = source.start;
            state.ended = source.ended;
            state.sent_packets = source.sent_packets;
            state.retransmits = source.retransmits;
            state.timeouts = source.timeouts;
            const models::FlowSpec flow = scenario.spec.flows[static_cast<FlowId>(source.flow)];
            state.acked_bytes = source.acked_packets * scenario.spec.traits_of(flow).payload_bytes;
            if (flow.bytes != 0) state.acked_bytes = std::min(state.acked_bytes, flow.bytes);
        }
    }

    /// Gives them their rows, on rank 0.
    void gather_transfers() {
        const auto bytes = std::as_bytes(std::span(transfers));
        const std::vector<sim::Bytes> blocks = team.gather({bytes.begin(), bytes.end()});
        transfers.clear();
        for (const sim::Bytes& block : blocks)
            sim::for_each_plain<StartedTransfer>(block,
                                                 [&](const StartedTransfer& each) { transfers.push_back(each); });
        std::ranges::sort(transfers, {}, [](const StartedTransfer& each) {
            return std::tuple(each.message.at, each.message.from, each.number);
        });
        for (const StartedTransfer& each : std::exchange(transfers, {})) add_transfer(scenario, each.message, each.tag);
    }
};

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

bool DrivenRun::advance(Time end) {
    return state_->run([&] { return state_->network->advance(end); });
}

DrivenRun::Step DrivenRun::advance_to_callback(Time last) {
    if (last < now()) throw std::logic_error("the network cannot run to a time in its past");
    return state_->run([&] { return state_->step_to_callback(last > sim::max_time ? never : last); });
}

Time DrivenRun::next_event() {
    return std::ranges::min(sim::all_gather_plain(state_->team, std::vector{state_->idle().next_event()}));
}

std::uint64_t DrivenRun::digest() { return state_->idle().digest(); }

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

std::vector<PortId> DrivenRun::ports_between(NodeId from, NodeId to) const {
    std::vector<PortId> ports;
    std::ranges::copy_if(state_->driven.graph().ports_of(state_->checked(from)), std::back_inserter(ports),
                         [&](PortId port) { return scenario().spec.peer_of(port) == to; });
    return ports;
}

models::PortState DrivenRun::read_port(PortId port) {
    const models::NetworkSpec& spec = scenario().spec;
    if (port / 2 >= spec.links.size()) throw std::out_of_range("there is no such link");
    models::PortState state = state_->steered().read_port(port);
    // The network makes the changes of the present time only when it goes on.
    const std::vector<models::LinkChange>& changes = spec.drive.changes;
    for (auto change = std::ranges::lower_bound(changes, now(), {}, &models::LinkChange::at); change != changes.end();
         ++change) {
        if (change->link != port / 2) continue;
        if (change->kind != models::LinkChange::Kind::set) {
            state.is_up = change->kind == models::LinkChange::Kind::up;
            continue;
        }
        const models::LinkProfile& link = spec.profiles[change->profiles[port % 2]];
        state.rate = link.rate;
        state.delay = link.delay;
        state.loss = link.loss;
    }
    return state;
}

models::FlowState DrivenRun::read_flow(FlowId flow) {
    const models::NetworkSpec& spec = scenario().spec;
    if (flow >= spec.flows.size())
        throw std::out_of_range(fmt::format("there is no flow {}: the run has {}", flow, spec.flows.size()));
    const auto known = state_->flow_states.find(flow);
    models::FlowState state = known == state_->flow_states.end() ? models::FlowState{} : known->second;
    state_->steered().read_flow(flow, state);
    if (state.ended != never) return state;
    if (state.hold.window_bytes != 0) state.window_bytes = state.hold.window_bytes;
    if (state.hold.rate != models::BitRate{}) state.pacing_rate = state.hold.rate;
    return state;
}

std::unique_ptr<DrivenRun> DrivenRun::fork(sim::Team& team, const std::filesystem::path& out, bool force) {
    state_->steered();
    return std::unique_ptr<DrivenRun>(new DrivenRun(*this, team, out, force));
}

bool DrivenRun::has_failed_in_model() const { return !state_->failure.empty(); }

void DrivenRun::end_now() {
    if (!state_->failure.empty()) return;
    state_->run([&] {
        state_->network->close_instant();
        return true;
    });
    state_->scenario.spec.drive.end = now();
}

DrivenRun::Outcome DrivenRun::finish() {
    State& state = *state_;
    if (!state.options.keeps_results) throw std::logic_error("this run has no folder for its results");
    try {
        while (state.failure.empty() && advance(never)) continue;
    } catch (const std::runtime_error&) {
        if (state.failure.empty()) throw;
    }
    Outcome outcome;
    failing_job_on_error(state.job, [&] { outcome = state.finish(); });
    return outcome;
}

}  // namespace fmsim::scenarios
