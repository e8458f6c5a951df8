#include "scenarios/load/entry.h"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "models/job_shares.h"
#include "scenarios/load/limits.h"

namespace fmsim::scenarios {
namespace {

/// A plugin's mistake, which no scenario can mend.
void require_of_program(bool holds, const char* fault) {
    if (!holds) throw std::invalid_argument(fmt::format("has a program that {}", fault));
}

}  // namespace

NodeId Entry::checked(NodeId node) const {
    require_of_program(node < spec.nodes.size(), "names a node that the network lacks");
    return node;
}

std::shared_ptr<const models::HostPool> Entry::pool_of_all_hosts() {
    if (!context.all_hosts) context.all_hosts = pool_of(context.hosts);
    return context.all_hosts;
}

std::shared_ptr<const models::HostPool> Entry::pool_of(std::vector<NodeId> hosts) const {
    for (const NodeId host : hosts) checked(host);
    return std::make_shared<ZonedHosts>(context.reach, context.graph, std::move(hosts));
}

Capacity Entry::capacity_of(NodeId node) const { return context.graph.capacity_of(std::array{checked(node)}); }

models::Seat Entry::seat_of(NodeId host) const {
    const NodeId nvswitch = spec.nvswitch_of(checked(host));
    if (nvswitch == models::none) return {host, 0, 1};
    const std::span<const PortId> ports = context.graph.ports_of(nvswitch);
    const auto own = std::ranges::lower_bound(ports, spec.scale_up_ports[host] ^ 1);
    return {spec.peer_of(ports.front()), static_cast<std::uint32_t>(own - ports.begin()),
            static_cast<std::uint32_t>(ports.size())};
}

models::Identity Entry::identity(const models::Identity& shape) {
    using models::Identity;
    if (identity_) return *identity_;
    if (const Node* name = keys.find("name")) return identity_.emplace(Identity("named entry").add(name->text));
    Identity unnamed = Identity("unnamed entry").add(kind_).add(start_.count()).add(shape.hash());
    return identity_.emplace(unnamed.add(context.twins[unnamed.hash()]++));
}

void Entry::check_total(double total) const {
    if (!(total <= limits::flows)) {
        keys.fail(fmt::format("brings the number of flows to {:.12g}, above the limit of {}{}", std::floor(total),
                              limits::flows, has_job ? "; with rows: false its messages are not flows" : ""));
    }
}

void Entry::set_class(std::uint8_t traffic_class) {
    if (spec.transports[transport_].traffic_class == traffic_class) return;
    models::TransportSpec transport = spec.transports[transport_];
    transport.traffic_class = traffic_class;
    transport_ = intern(spec.transports, transport);
}

void Entry::make_room(double flows) {
    check_total(static_cast<double>(spec.flows.size()) + flows);
    spec.flows.reserve_more(static_cast<std::size_t>(flows));
}

std::optional<std::string> Entry::why_no_path(NodeId from, NodeId to) const {
    const Graph& graph = context.graph;
    if (from == to) return fmt::format("sends from {} to itself", graph.quoted_name(from));
    if (context.reach->joins(from, to)) return std::nullopt;
    return fmt::format("sends from {} to {}, which no path joins{}", graph.quoted_name(from), graph.quoted_name(to),
                       context.scenario.components == 1 ? ": hosts never forward, only switches do" : "");
}

void Entry::require_path(NodeId from, NodeId to) const {
    if (const auto reason = why_no_path(checked(from), checked(to))) keys.fail(*reason);
}

void Entry::check(const models::TimedMessage& message) const {
    const auto [from, to, bytes, at] = message;
    require_of_program(checked(from) != checked(to), "sends from a node to itself");
    require_of_program(bytes <= models::max_flow_bytes && (bytes > 0 || spec.duration != sim::never),
                       "plans a message that would never end");
    require_of_program(at >= Time{} && at <= sim::max_time, "plans a message outside the limits of time");
}

void Entry::add_all(models::MessageStream& messages) {
    Time latest{};
    spec.flows.append(messages, transport_, [&](const models::TimedMessage& message, std::uint64_t total) {
        check(message);
        require_of_program(std::exchange(latest, message.at) <= message.at, "streams messages out of order");
        check_total(static_cast<double>(total));
    });
}

std::uint32_t Entry::add_checked(NodeId from, NodeId to, std::uint64_t bytes, Time at, std::uint32_t trigger) {
    check({from, to, bytes, at});
    make_room(1);
    add_flow(from, to, bytes, at, trigger);
    return next_flow() - 1 - first_flow_;
}

std::uint32_t Entry::add(NodeId from, NodeId to, std::uint64_t bytes, Time at) {
    return add_checked(from, to, bytes, at, models::none);
}

std::uint32_t Entry::add(NodeId from, NodeId to, std::uint64_t bytes, Trigger after) {
    const auto trigger = static_cast<std::uint32_t>(after);
    require_of_program(spec.triggers.at(trigger).node == from, "lets a message wait for a trigger at another node");
    return add_checked(from, to, bytes, start_, trigger);
}

std::uint32_t Entry::add_for_hooks(NodeId from, NodeId to, std::uint64_t bytes) {
    require_path(from, to);
    return add_checked(from, to, bytes, start_, models::FlowSpec::by_program);
}

models::Plan::Trigger Entry::add_trigger(NodeId node, Time gap) {
    require_of_program(gap >= Time{} && gap <= sim::max_time, "has a gap outside the limits of time");
    spec.triggers.push_back({checked(node), 0, gap});
    return static_cast<Trigger>(spec.triggers.size() - 1);
}

void Entry::await(Trigger trigger, std::uint32_t message, models::Completion when) {
    models::Trigger& waiting = spec.triggers.at(static_cast<std::uint32_t>(trigger));
    require_of_program(message < next_flow() - first_flow_, "names a message that it lacks");
    const models::FlowSpec flow = spec.flows[first_flow_ + message];
    require_of_program(waiting.node == (when == models::Completion::received ? flow.to : flow.from),
                       "lets a trigger await what another node sees");
    ++waiting.needs;
    spec.dependencies.push_back({first_flow_ + message, when, static_cast<std::uint32_t>(trigger)});
}

void Entry::run_on(std::vector<NodeId> hosts) {
    for (const NodeId host : hosts) {
        if (context.graph.ports_of(checked(host)).empty())
            keys.fail(fmt::format("runs on {}, which has no link", context.graph.quoted_name(host)));
    }
    std::ranges::copy(hosts, std::back_inserter(runs_on_));
}

void Entry::set_job(std::shared_ptr<const models::Job> job) {
    require_of_program(has_job && job && !job_, "sets a job without has_job, or sets two");
    job_ = std::move(job);
    for (const std::uint64_t spans : {job_->iterations(), job_->collectives(), job_->calls()}) {
        if (spans > models::max_spans - context.spans)
            keys.fail("brings the collectives, iterations and calls above the limit of 2^62");
        context.spans += spans;
    }
    if (!read_flag(keys.at("rows"))) return;
    check_total(static_cast<double>(next_flow()) + static_cast<double>(job_->messages()));
    spec.flows.append(job_, transport_, start_, !keys.find("after"));
}

void Entry::finish(const models::ModelChoice& choice, std::shared_ptr<models::AnyProgram> program) {
    require_of_program(!has_job || (job_ && !runs_on_.empty()), "sets no job, or runs on no host");
    require_of_program(!has_job || next_flow() - first_flow_ == (read_flag(keys.at("rows")) ? job_->messages() : 0),
                       "has both a job and other messages");
    if (runs_on_.empty()) return;
    std::ranges::sort(runs_on_);
    runs_on_.erase(std::unique(runs_on_.begin(), runs_on_.end()), runs_on_.end());
    if (job_) context.jobs.push_back({&keys, static_cast<std::uint32_t>(spec.programs.size())});
    spec.programs.push_back({choice, transport_, start_, std::move(runs_on_), first_flow_, next_flow() - first_flow_,
                             std::move(program), std::move(job_)});
}

}  // namespace fmsim::scenarios
