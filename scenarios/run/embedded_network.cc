#include <fmsim/scenarios/network.h>
#include <fmt/format.h>

#include <numeric>
#include <optional>
#include <unordered_map>

#include "models/network.h"
#include "models/run/collect.h"
#include "scenarios/run/runner.h"
#include "scenarios/run/sources.h"
#include "scenarios/text/input_error.h"
#include "scenarios/text/name_index.h"

namespace fmsim::scenarios {
namespace {

Scenario shared_scenario(const Source& source, const models::Registry& registry, sim::Team& team, fm::Job* job) {
    RunPlan plan;
    if (team.rank() == 0) failing_job_on_error(job, [&] { plan.scenario = load_source(source, registry); });
    plan.from.warnings = plan.scenario.warnings;
    share_plan(plan, team.rank() == 0, registry, team);
    plan.scenario.warnings = plan.from.warnings;
    plan.scenario.spec.record = {};
    plan.scenario.spec.transports.push_back(plan.scenario.default_transport);
    return std::move(plan.scenario);
}

}  // namespace

class Network::State final : public models::RunningProgram {
public:
    State(const Source& source, fm::Job* job, sim::Protocol protocol)
        : registry(registry_with(source.plugins)),
          team(team_of(job, "Network::Network")),
          scenario(shared_scenario(source, registry, team, job)),
          network(scenario.spec, registry, team, {.protocol = protocol, .application = this}) {}

    using Message = models::Message;
    using Host = models::ProgramContext;

    void on_start(void*, Host&) override {}
    void on_received(void*, const Message& message, Host& host) override { tell(received, message, host); }
    void on_acknowledged(void*, const Message& message, Host& host) override { tell(acknowledged, message, host); }

    void on_gave_up(void*, const Message& message, Host& host) override {
        if (!gave_up) {
            throw std::runtime_error(fmt::format("{} gave up its transfer to {} after too many timeouts",
                                                 scenario.node_names[message.from], scenario.node_names[message.to]));
        }
        tell(gave_up, message, host);
    }

    void on_timer(void*, std::uint64_t tag, Host& host) override {
        callback_time = host.now();
        timers.extract(tag).mapped()();
    }

    /// False once the run is over, as for models::Network::advance.
    bool run_until(sim::Time end) {
        if (callback_time) throw std::logic_error("a callback cannot run the network");
        bool more = true;
        try {
            while (more && network.now() < end) {
                more = network.advance(end);
                network.take_finished();  // Nobody asks for them, and they would pile up.
            }
        } catch (const models::RunFailure& failure) {
            throw std::runtime_error(describe(failure, scenario));
        }
        callback_time.reset();
        return more;
    }

    NodeId checked(NodeId node) const {
        if (node < scenario.spec.nodes.size()) return node;
        throw std::out_of_range(
            fmt::format("there is no node {}: the network has {}", node, scenario.spec.nodes.size()));
    }

    models::Registry registry;
    sim::Team team;
    Scenario scenario;
    models::Network network;
    Callback received;
    Callback acknowledged;
    Callback gave_up;
    std::unordered_map<std::uint64_t, std::function<void()>> timers;
    std::uint64_t timers_set = 0;
    std::optional<sim::Time> callback_time;  ///< Of the latest callback, while the network runs.
    std::optional<NameIndex> by_name;        ///< Made when it is first needed.

private:
    void tell(const Callback& callback, const Message& transfer, const Host& host) {
        callback_time = host.now();
        if (callback) callback({transfer.from, transfer.to, transfer.number, transfer.bytes, transfer.tag});
    }
};

Network::Network(const Source& source, fm::Job* job, sim::Protocol protocol)
    : state_(std::make_unique<State>(source, job, protocol)) {}
Network::Network(Network&& other) noexcept = default;
Network& Network::operator=(Network&& other) noexcept = default;
Network::~Network() = default;

const std::vector<std::string>& Network::warnings() const { return state_->scenario.warnings; }

std::vector<NodeId> Network::hosts() const {
    const std::vector<models::Role>& roles = state_->scenario.spec.nodes;
    std::vector<NodeId> all(roles.size());
    std::iota(all.begin(), all.end(), 0);
    std::vector<NodeId> hosts = all;
    std::erase_if(hosts, [&](NodeId node) { return roles[node] != models::Role::host; });
    return hosts.empty() ? all : hosts;
}

NodeId Network::node(std::string_view name) const {
    if (!state_->by_name) state_->by_name.emplace(state_->scenario.node_names);
    if (const std::optional<NodeId> node = state_->by_name->find(name)) return *node;
    throw std::out_of_range("no node is called " + in_quotes(name));
}

std::string_view Network::name(NodeId node) const { return state_->scenario.node_names[state_->checked(node)]; }

bool Network::owns(NodeId node) const { return state_->network.owners()[state_->checked(node)] == state_->team.rank(); }

void Network::on_received(Callback callback) { state_->received = std::move(callback); }
void Network::on_acknowledged(Callback callback) { state_->acknowledged = std::move(callback); }
void Network::on_gave_up(Callback callback) { state_->gave_up = std::move(callback); }

Transfer Network::start_transfer(NodeId from, NodeId to, std::uint64_t bytes, std::uint64_t tag) {
    const auto transport = static_cast<std::uint32_t>(state_->scenario.spec.transports.size() - 1);
    const std::uint32_t number =
        state_->network.start_transfer(state_->checked(from), state_->checked(to), bytes, transport, tag);
    return {from, to, number, bytes, tag};
}

void Network::set_timer(NodeId node, sim::Time at, std::function<void()> callback) {
    state_->network.set_timer(state_->checked(node), at, state_->timers_set);
    state_->timers.emplace(state_->timers_set++, std::move(callback));
}

sim::Time Network::now() const { return state_->callback_time.value_or(state_->network.now()); }

void Network::run_until(sim::Time end) {
    if (end > sim::max_time) return run();
    state_->team.enter("Network::run_until");
    state_->run_until(end);
}

void Network::run() {
    state_->team.enter("Network::run");
    // Where a run without a limit stops depends on the partition, and the next transfer would start there.
    // So it goes in stretches, which grow with the time that has passed.
    const sim::Time start = now();
    const auto stretch = [&] { return std::max<sim::Time>((now() - start) / 8, std::chrono::microseconds(1)); };
    while (state_->run_until(now() + stretch())) continue;
}

std::uint64_t Network::digest() {
    state_->team.enter("Network::digest");
    return state_->network.collector().totals().digest;
}

}  // namespace fmsim::scenarios
