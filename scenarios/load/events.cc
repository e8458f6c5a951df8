#include "scenarios/load/events.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "models/link/rate_trace.h"
#include "scenarios/load/limits.h"
#include "scenarios/load/node_range.h"
#include "scenarios/load/servers.h"

namespace fmsim::scenarios {
namespace {

using Kind = models::LinkChange::Kind;

void require_room(const Node& cause, std::size_t changes, std::uint64_t more) {
    if (more > limits::link_changes - changes)
        cause.fail(fmt::format("brings the changes of links above the limit of {}", limits::link_changes));
}

/// Takes events in time order, since each builds on the state that the earlier ones left.
class Timeline {
public:
    Timeline(Graph& graph, LinkReader& links) : graph_(graph), links_(links) {}

    void add(Time at, Node& action) {
        const Kind kind = action.key.ends_with("down") ? Kind::down : Kind::up;
        if (action.key == "set_link") {
            set_links(at, action);
        } else if (action.key.starts_with("link")) {
            for (const PortId port : links_to_switch(action, graph_)) add_change(action, {at, port / 2, kind});
        } else if (action.is_list()) {
            for (Node& item : action.children) switch_nodes(at, item, kind);
        } else {
            switch_nodes(at, action, kind);
        }
    }

    /// Profiles take far longer to make than changes, so they wait until the changes are known to be few enough.
    std::vector<models::LinkChange> finish() {
        std::map<LinkId, models::ProfilePair> latest;
        for (const auto& [keys, port, number] : settings_) {
            models::LinkChange& change = changes_[number];
            auto& profiles = latest.emplace(change.link, graph_.spec().links[change.link].profiles).first->second;
            change.profiles = profiles = links_.profiles_for(change.link, links_.read(*keys, profiles, port));
        }
        return std::move(changes_);
    }

private:
    /// What a `set_link` does to one link, whose ends it names in the direction of `port`.
    struct Setting {
        Node* keys;
        PortId port;
        std::uint32_t change;
    };

    void add_change(const Node& cause, const models::LinkChange& change) {
        require_room(cause, changes_.size(), 1);
        changes_.push_back(change);
    }

    void switch_nodes(Time at, Node& names, Kind kind) {
        for_each_name(names, graph_, [&](const Node& name) { switch_node(at, name, kind); });
    }

    void switch_node(Time at, const Node& name, Kind kind) {
        const NodeId node = graph_.read_node(name);
        if (graph_.spec().nodes[node] == models::Role::nvswitch || graph_.spec().nvswitch_of(node) != models::none)
            name.refuse(
                "has a link within a server, and those never fail; name a NIC's link under link_down and link_up");
        if (kind == Kind::down) {
            nodes_down_.insert(node);
        } else {
            nodes_down_.erase(node);
        }
        for (const PortId port : graph_.ports_of(node)) {
            if (kind == Kind::up && nodes_down_.contains(graph_.spec().peer_of(port))) continue;
            add_change(name, {at, port / 2, kind});
        }
    }

    void set_links(Time at, Node& keys) {
        for (const PortId port : links_to_set(keys, graph_)) {
            settings_.push_back({&keys, port, static_cast<std::uint32_t>(changes_.size())});
            add_change(keys, {at, port / 2, Kind::set});
        }
    }

    Graph& graph_;
    LinkReader& links_;
    std::vector<models::LinkChange> changes_;
    std::set<NodeId> nodes_down_;
    std::vector<Setting> settings_;
};

/// Of a link that one sets.
const Node& last_event_to_set(LinkId link, Node& events, Graph& graph) {
    std::map<Time, const Node*> settings;
    for (Node& event : events.items()) {
        Node* const keys = event.find("set_link");
        if (!keys || std::ranges::count(links_to_set(*keys, graph), link, [](PortId port) { return port / 2; }) == 0)
            continue;
        const EventTimes times = read_event_times(event, sim::never);
        settings[times.at(times.count - 1)] = keys;
    }
    return *settings.rbegin()->second;
}

}  // namespace

std::vector<PortId> links_to_set(Node& keys, Graph& graph) {
    const Words changeable = names_of(declared::link_setting);
    keys.allow_keys(names_of(declared::link_ends) + names_of(declared::set_link_reverse) + changeable);
    if (keys.find("between") && keys.find("name")) keys.fail("has both between and name; keep one");
    Node* reverse = keys.find("reverse");
    if (reverse) reverse->allow_keys(changeable);
    const auto is_set = [&](std::string_view key) { return keys.find(key) || (reverse && reverse->find(key)); };
    if (std::ranges::none_of(changeable, is_set)) keys.fail("needs a rate, delay, loss or jitter");
    std::vector<PortId> ports = graph.read_links_of(keys);
    if (graph.spec().is_scale_up(ports.front() / 2)) refuse_keys_for_packets(keys);
    return ports;
}

std::vector<PortId> links_to_switch(Node& selector, Graph& graph) {
    std::vector<PortId> ports = graph.read_links(selector);
    if (graph.spec().is_scale_up(ports.front() / 2))
        selector.fail("names a link within a server, and those never fail; set_link can slow it");
    return ports;
}

EventTimes read_event_times(Node& event, Time duration) {
    EventTimes times{read_time(event.at("at"))};
    const Node *every = event.find("every"), *count = event.find("count"), *until = event.find("until");
    if (!every) {
        if (count || until) (count ? count : until)->fail("is for an event that repeats; add every, as in every: 1s");
        return times;
    }
    times.every = read_positive_time(*every);
    if (!count && !until && duration == sim::never)
        every->fail("would repeat for ever; give the event a count or an until, or the run a duration");
    Time end = std::min(duration, sim::max_time);
    if (until) {
        if (read_time(*until) <= times.first) until->refuse("should be after the event's first time, its at");
        end = std::min(end, read_time(*until));
    }
    if (end > times.first) times.count += (end - times.first - Time{1}) / times.every;
    if (count) times.count = std::min(times.count, read_count(*count, 1, limits::link_changes));
    return times;
}

std::vector<models::LinkChange> read_events(Node& events, Graph& graph, LinkReader& links) {
    const Words actions = names_of(declared::event_actions);
    const Words keys = names_of(declared::event) + actions;
    std::multimap<Time, Node*> schedule;
    for (Node& event : events.items()) {
        event.allow_keys(keys);
        const EventTimes times = read_event_times(event, graph.spec().duration);
        if (const Node* name = event.find("name")) read_name(*name);
        const std::size_t before = schedule.size();
        for (Node& member : event.members()) {
            if (std::ranges::count(actions, member.key) == 0) continue;
            require_room(event, schedule.size(), times.count);
            for (std::uint64_t number = 0; number < times.count; ++number) schedule.emplace(times.at(number), &member);
        }
        if (schedule.size() == before) event.fail(fmt::format("needs one of {}", fmt::join(actions, ", ")));
    }
    Timeline timeline(graph, links);
    for (const auto& [at, action] : schedule) timeline.add(at, *action);
    return timeline.finish();
}

void refuse_endless_outages(Node& root, Graph& graph, const RateTraces& traces) {
    const models::NetworkSpec& spec = graph.spec();
    const auto is_endless = [&](const models::LinkProfile& link) {
        return link.in_outage || (link.trace != models::none && spec.rate_traces[link.trace]->ends_in_outage());
    };
    if (spec.duration != sim::never || std::ranges::none_of(spec.profiles, is_endless)) return;
    std::vector<models::LinkSpec> at_end = spec.links;
    for (const models::LinkChange& change : spec.changes) {
        if (change.kind == Kind::set) at_end[change.link].profiles = change.profiles;
    }
    for (PortId port = 0; port < 2 * at_end.size(); ++port) {
        const models::LinkProfile& link = spec.profiles[at_end[port / 2].profiles[port % 2]];
        if (!is_endless(link)) continue;
        (link.in_outage ? last_event_to_set(port / 2, root.at("events"), graph) : traces.key_of(link.trace))
            .fail(fmt::format("leaves the rate from {} to {} at 0 for ever, so what waits there could keep the run "
                              "from ending; give the link a rate again, or the run a duration",
                              graph.quoted_name(spec.source_of(port)), graph.quoted_name(spec.peer_of(port))));
    }
}

}  // namespace fmsim::scenarios
