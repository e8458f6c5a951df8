#include <fmsim/fm/job.h>
#include <fmsim/scenarios/network.h>

#include <numeric>

#include "scenarios/drive/driven_run.h"
#include "scenarios/results/folder_contents.h"
#include "scenarios/text/input_error.h"

namespace fmsim::scenarios {
namespace {

sim::Team team_for(const NetworkOptions& options) {
    if (options.ranks.empty()) return team_of(options.job, "Network::Network");
    if (!options.job) throw std::logic_error("a network on some ranks needs their job");
    return {options.job->endpoint(), options.ranks, "Network::Network"};
}

}  // namespace

class Network::State {
public:
    State(const Source& source, const NetworkOptions& options)
        : team(team_for(options)),
          run(source, std::nullopt, team, options.job,
              {.protocol = options.protocol,
               .has_state_at_nodes = true,
               .keeps_results = !options.out.empty(),
               .out = options.out,
               .force = options.force,
               .warn = [this](const std::string& text) { late_warnings.push_back(text); }}) {
        late_warnings.clear();
    }

    /// False once the run is over.
    bool run_until(sim::Time end) {
        bool goes_on = true;
        do goes_on = run.advance(end);
        while (goes_on && run.now() < end);
        return goes_on;
    }

    /// Where a run without a limit stops depends on the partition, and the next transfer would start there. So it goes
    /// in stretches, which grow with the time that has passed since `start`.
    sim::Time end_of_stretch(sim::Time start) const {
        return run.now() + std::max<sim::Time>((run.now() - start) / 8, std::chrono::microseconds(1));
    }

    DrivenRun::Step run_to_callback(sim::Time last) {
        DrivenRun::Step step{};
        do step = run.advance_to_callback(last);
        while (step.goes_on && !step.at_callback && run.now() < last);
        return step;
    }

    std::vector<std::string> late_warnings;
    sim::Team team;
    DrivenRun run;
};

Network::Network(const Source& source, fm::Job* job, sim::Protocol protocol)
    : Network(source, NetworkOptions{.job = job, .protocol = protocol}) {}
Network::Network(const Source& source, const NetworkOptions& options)
    : state_(std::make_unique<State>(source, options)) {}
Network::Network(Network&& other) noexcept = default;
Network& Network::operator=(Network&& other) noexcept = default;
Network::~Network() = default;

const std::vector<std::string>& Network::warnings() const { return state_->run.scenario().warnings; }

std::vector<NodeId> Network::hosts() const {
    const std::vector<models::Role>& roles = state_->run.scenario().spec.nodes;
    std::vector<NodeId> all(roles.size());
    std::iota(all.begin(), all.end(), 0);
    std::vector<NodeId> hosts = all;
    std::erase_if(hosts, [&](NodeId node) { return roles[node] != models::Role::host; });
    return hosts.empty() ? all : hosts;
}

NodeId Network::node(std::string_view name) const try {
    return state_->run.node(name);
} catch (const InputError& error) {
    throw std::out_of_range(error.what());
}

std::string_view Network::name(NodeId node) const { return state_->run.name(node); }
bool Network::owns(NodeId node) const { return state_->run.owns(node); }

void Network::on_received(Callback callback) { state_->run.on_received = std::move(callback); }
void Network::on_acknowledged(Callback callback) { state_->run.on_acknowledged = std::move(callback); }
void Network::on_gave_up(Callback callback) { state_->run.on_gave_up = std::move(callback); }

Transfer Network::start_transfer(NodeId from, NodeId to, std::uint64_t bytes, std::uint64_t tag) {
    return state_->run.start_transfer(from, to, bytes, tag);
}

void Network::set_timer(NodeId node, sim::Time at, std::function<void()> callback) {
    state_->run.set_timer(node, at, std::move(callback));
}

sim::Time Network::now() const { return state_->run.now(); }

sim::Time Network::next_event() {
    state_->team.enter("Network::next_event");
    return state_->run.next_event();
}

void Network::run_until(sim::Time end) {
    if (end > sim::max_time) return run();
    state_->team.enter("Network::run_until");
    state_->run_until(end);
}

void Network::run() {
    state_->team.enter("Network::run");
    for (const sim::Time start = now(); state_->run_until(state_->end_of_stretch(start));) continue;
}

bool Network::run_to_callback(sim::Time end) {
    state_->team.enter("Network::run_to_callback");
    if (end <= sim::max_time) {
        if (end > now() && state_->run_to_callback(end - sim::Time{1}).at_callback) return true;
        state_->run_until(end);
        return false;
    }
    for (const sim::Time start = now();;) {
        const auto [goes_on, at_callback] = state_->run_to_callback(state_->end_of_stretch(start));
        if (at_callback || !goes_on) return at_callback;
    }
}

std::uint64_t Network::digest() {
    state_->team.enter("Network::digest");
    return state_->run.digest();
}

RunResult Network::finish() {
    state_->team.enter("Network::finish");
    auto [folder, summary] = state_->run.finish();
    if (!summary.error.empty()) throw std::runtime_error(describe_failure(summary.error, summary.partial, folder));
    summary.warnings.insert(summary.warnings.end(), state_->late_warnings.begin(), state_->late_warnings.end());
    return {folder, summary.totals.digest, summary.totals.simulated, summary.warnings};
}

}  // namespace fmsim::scenarios
