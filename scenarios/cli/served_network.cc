#include "scenarios/cli/served_network.h"

#include <fmsim/fm/job.h>

#include <algorithm>
#include <utility>

#include "sim/plain_bytes.h"

namespace fmsim::scenarios::cli {
namespace {

/// Those with a link, which are all that can send. Hosts come first, as a refusal gives the first few as examples.
std::vector<NodeId> end_points_of(const models::NetworkSpec& spec) {
    std::vector<bool> is_linked(spec.nodes.size());
    for (const models::LinkSpec& link : spec.links) is_linked[link.a] = is_linked[link.b] = true;
    std::vector<NodeId> nodes;
    for (const models::Role role : {models::Role::host, models::Role::forwarder})
        for (NodeId node = 0; node < spec.nodes.size(); ++node)
            if (is_linked[node] && spec.nodes[node] == role) nodes.push_back(node);
    return nodes;
}

}  // namespace

ServedNetwork::ServedNetwork(DrivenRun& run, sim::Team& team, const fm::Job& job)
    : run_(run),
      team_(team),
      job_(job),
      nodes_(end_points_of(run.scenario().spec)),
      hosts_(run.scenario().spec.nodes.size()) {
    for (sim::HostId host = 0; host < nodes_.size(); ++host) hosts_[nodes_[host]] = host;
    if (team.rank() == 0) earliest_arrivals_.emplace(run.scenario().spec, nodes_);
    const auto noting = [this](bool arrived) {
        return [this, arrived](const Transfer& transfer) {
            outcomes_.push_back({run_.now(), hosts_[transfer.from], transfer.number, arrived});
        };
    };
    run_.on_received = noting(true);
    run_.on_gave_up = noting(false);
}

ServedNetwork::~ServedNetwork() { run_.on_received = run_.on_gave_up = nullptr; }

sim::NetworkOutline ServedNetwork::outline() const {
    sim::NetworkOutline outline{{}, models::max_flow_bytes, run_.scenario().spec.duration};
    for (const NodeId node : nodes_) outline.hosts.emplace_back(run_.name(node));
    return outline;
}

ServedNetwork::Reached ServedNetwork::advance(sim::Time now, std::span<const sim::TransferSpec> transfers,
                                              sim::Time last) {
    EarliestArrivals& earliest = earliest_arrivals_.value();
    for (const sim::TransferSpec& transfer : transfers) earliest.note_start(now, transfer);
    Reached reached = give({Task::advance, now, last, std::min(last, earliest.first() - sim::Time{1})}, transfers);
    for (const Outcome& outcome : reached.outcomes)
        if (outcome.arrived) earliest.note_arrival(outcome.from, outcome.number);
    return reached;
}

void ServedNetwork::run_out() { give({Task::run_out}); }
void ServedNetwork::stop() { give({Task::stop}); }

ServedNetwork::Reached ServedNetwork::give(const Order& order, std::span<const sim::TransferSpec> transfers) {
    sim::Bytes block;
    sim::append_plain(block, order);
    sim::append_list(block, transfers);
    team_.broadcast(block);
    return carry_out(order, transfers);
}

void ServedNetwork::follow() {
    for (;;) {
        sim::Bytes block;
        team_.broadcast(block);
        std::span<const std::byte> rest = block;
        const auto order = sim::take_plain<Order>(rest);
        carry_out(order, sim::take_list<std::vector<sim::TransferSpec>>(rest));
        if (order.task != Task::advance) return;
    }
}

ServedNetwork::Reached ServedNetwork::carry_out(const Order& order, std::span<const sim::TransferSpec> transfers) {
    if (order.task == Task::stop) run_.end_now();
    if (order.task == Task::run_out)
        while (run_.advance(sim::never)) job_.check();
    if (order.task != Task::advance) return {};

    while (run_.now() < order.now) run_through(order.now);
    outcomes_.clear();
    for (const auto& [from, to, bytes, tag] : transfers)
        if (run_.owns(nodes_[from])) run_.start_transfer(nodes_[from], nodes_[to], bytes, tag);
    if (order.quiet_until > order.now) {
        while (run_.now() < order.quiet_until && run_.advance(order.quiet_until)) job_.check();
        run_through(order.quiet_until);
        Reached reached = take_outcomes();
        if (std::ranges::any_of(reached.outcomes, &Outcome::arrived))
            throw std::logic_error("a transport has delivered a transfer faster than its sender's links can carry it");
        if (!reached.outcomes.empty() || order.quiet_until == order.last) return reached;
    }
    return run_through(order.last) ? take_outcomes() : Reached{run_.now(), {}};
}

ServedNetwork::Reached ServedNetwork::take_outcomes() {
    return {run_.now(), sim::all_gather_plain(team_, std::exchange(outcomes_, {}))};
}

bool ServedNetwork::run_through(sim::Time last) {
    for (;;) {
        // A network of one rank makes no other call that would tell it.
        job_.check();
        const DrivenRun::Step step = run_.advance_to_callback(last);
        if (step.at_callback || !step.goes_on || run_.now() >= last) return step.at_callback;
    }
}

}  // namespace fmsim::scenarios::cli
