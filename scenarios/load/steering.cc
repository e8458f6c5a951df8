#include "scenarios/load/steering.h"

#include <fmt/format.h>

#include "models/core/configured.h"
#include "scenarios/load/events.h"
#include "scenarios/load/limits.h"
#include "scenarios/load/traffic.h"

namespace fmsim::scenarios {
namespace {

using Kind = models::LinkChange::Kind;

void truncate(models::NetworkSpec& spec, const models::Extent& extent) {
    spec.transports.resize(extent.transports);
    spec.flows.truncate(extent.flows);
    spec.triggers.resize(extent.triggers);
    spec.dependencies.resize(extent.dependencies);
    spec.programs.resize(extent.programs);
}

}  // namespace

void begin_driving(Scenario& scenario, models::Driver driver) {
    models::NetworkSpec& spec = scenario.spec;
    if (spec.drive.driver != models::Driver::nobody)
        throw InputError(
            "this scenario repeats a driven run, and cannot have another driver; leave out its key driver");
    if (driver == models::Driver::transfers || spec.transports.empty())
        spec.drive.transport = intern(spec.transports, scenario.default_transport);
    spec.drive.listed = spec.extent();
    spec.drive.driver = driver;
}

Steering::Steering(Loader& loader) : loader_(loader), spec_(loader.scenario.spec) {
    for (const models::LinkChange& change : spec_.changes) note(change);
    for (const models::LinkChange& change : spec_.drive.changes) note(change);
    for (const TrafficEntry& entry : loader.scenario.entries) entry_names_.insert(entry.name);
}

void Steering::note(const models::LinkChange& change) {
    if (change.kind == Kind::set) settings_[change.link] = {change.at, change.profiles};
}

void Steering::change_links(Time at, Node& action) {
    const Kind kind = action.key == "set_link" ? Kind::set : action.key == "link_down" ? Kind::down : Kind::up;
    std::vector<models::LinkChange> changes;
    loader_.links->traces().forget_keys();
    for (const PortId port :
         kind == Kind::set ? links_to_set(action, loader_.graph) : links_to_switch(action, loader_.graph)) {
        models::LinkChange& change = changes.emplace_back(models::LinkChange{at, port / 2, kind});
        if (kind != Kind::set) continue;
        const auto last = settings_.find(change.link);
        if (last != settings_.end() && last->second.at > at) {
            action.fail(fmt::format("names a link that the scenario's events set until {}; leave out those events",
                                    format_time(last->second.at)));
        }
        const models::ProfilePair before =
            last == settings_.end() ? spec_.links[change.link].profiles : last->second.profiles;
        change.profiles = loader_.links->profiles_for(change.link, loader_.links->read(action, before, port));
    }
    if (spec_.drive.changes.size() + changes.size() > limits::link_changes)
        action.fail(fmt::format("brings the changes of links above the limit of {}", limits::link_changes));
    for (const models::LinkChange& change : changes) note(spec_.drive.changes.emplace_back(change));
}

void Steering::add_traffic(Time at, Node& entries) {
    Scenario& scenario = loader_.scenario;
    const models::Extent before = spec_.extent();
    const std::size_t entries_before = scenario.entries.size(), warnings_before = scenario.warnings.size();
    TrafficContext& context = loader_.traffic_context();
    const std::pair jobs_before(context.reserved, context.spans);
    try {
        read_entry(at, entries);
    } catch (...) {
        truncate(spec_, before);
        std::tie(context.reserved, context.spans) = jobs_before;
        scenario.entries.resize(entries_before);
        scenario.warnings.resize(warnings_before);
        throw;
    }
    entry_names_.insert(scenario.entries.back().name);
    spec_.drive.additions.push_back({at, spec_.extent()});
    for (FlowId flow = before.flows; spec_.record.has_all_flows && flow < spec_.flows.size(); ++flow)
        spec_.record.flows.push_back(flow);
}

void Steering::read_entry(Time at, Node& entries) {
    Node& keys = entries.children.front();
    // A name also gives the entry its random numbers, whichever entries were refused before it.
    const Node& name = keys.fill("name", fmt::format("added-{}", loader_.scenario.entries.size()));
    if (entry_names_.contains(name.scalar())) name.refuse("names another entry already");
    const Node& start = keys.fill("start", format_time(at));
    if (read_time(start) < at) start.refuse("is in the past: the run is at " + format_time(at));
    if (read_time(start) >= spec_.duration)
        start.refuse("is too late: the run ends at its duration of " + format_time(spec_.duration));

    const models::ClassSet classes = spec_.classes_in_use();
    const FlowId first_flow = spec_.flows.size();
    Traffic traffic(entries.children, loader_.traffic_context(), *loader_.transports, loader_.registry);
    if (spec_.classes_in_use() != classes) {
        keys.fail(fmt::format("has class {}, for which the ports have no queue; let the scenario's own traffic use it",
                              spec_.transports.back().traffic_class));
    }
    traffic.add_flows();
    if (spec_.flows.count_from(at, first_flow, spec_.flows.size() - first_flow) != spec_.flows.size() - first_flow)
        keys.fail("has a flow that starts in the past: the run is at " + format_time(at));
}

void Steering::hold(const models::HoldChange& change) {
    if (change.flow >= spec_.flows.size())
        throw ValueError(fmt::format("does not exist: there are {} flows, counted from 0", spec_.flows.size()));
    const models::FlowSpec flow = spec_.flows[change.flow];
    if (spec_.share_server(flow.from, flow.to))
        throw ValueError("stays within a server, where it has no window or rate to set");
    const models::ModelChoice& transport = spec_.transports[flow.transport].model;
    if (!models::find_model(loader_.registry.transports(), transport).can_be_held)
        throw ValueError(fmt::format("is carried by {}, whose window and rate cannot be set", transport.name));
    spec_.drive.holds.push_back(change);
}

}  // namespace fmsim::scenarios
