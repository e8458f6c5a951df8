#include "scenarios/load/topology.h"

#include <fmt/format.h>

#include <set>

#include "scenarios/load/generators.h"
#include "scenarios/load/imported_topology.h"
#include "scenarios/load/limits.h"
#include "scenarios/load/node_range.h"
#include "scenarios/load/servers.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

using models::Role;

Words named_link_keys() { return names_of(declared::link_ends) + LinkReader::keys(); }

/// The texts with two dots that links have as their ends. They are names, and no ranges.
std::set<std::string_view> dotted_ends(Node& topology) {
    std::set<std::string_view> ends;
    Node* links = topology.find("links");
    if (!links) return ends;
    for (Node& link : links->children) {
        const Node* between = link.is_map() ? link.find("between") : nullptr;
        if (!between) continue;
        for (const Node& end : between->children) {
            if (contains(end.text, "..")) ends.insert(end.text);
        }
    }
    return ends;
}

void read_nodes(Node& topology, Graph& graph) {
    const std::set<std::string_view> no_ranges = dotted_ends(topology);
    std::vector<const Node*> written;  // By node.
    const auto add = [&](const Node& item, Role role) {
        const auto range = no_ranges.contains(read_name(item)) ? std::nullopt : NodeRange::of(item);
        const std::uint64_t total = written.size() + (range ? range->size() : 1);
        if (total > limits::nodes) item.fail(fmt::format("brings the nodes above the limit of {}", limits::nodes));
        const auto add_one = [&](const Node& name) { graph.add_node(name.text, role); };
        range ? range->for_each(add_one) : add_one(item);
        written.resize(total, &item);
    };
    for (const auto& [key, role] : {std::pair{"hosts", Role::host}, std::pair{"switches", Role::forwarder}}) {
        Node* list = topology.find(key);
        if (!list) continue;
        if (NodeRange::of(*list)) {
            add(*list, role);
        } else {
            for (const Node& item : list->items()) add(item, role);
        }
    }
    if (written.empty()) topology.fail("has no nodes; give it hosts and switches, a generator or a file");
    add_listed_nvswitches(topology, graph);
    for (NodeId node = 0; node < written.size(); ++node) {
        if (graph.find_node(graph.name_of(node)) != node) written[node]->refuse("names another node already");
    }
    for (auto node = static_cast<NodeId>(written.size()); node < graph.spec().nodes.size(); ++node) {
        if (const NodeId first = *graph.find_node(graph.name_of(node)); first != node)
            written[first]->fail(
                fmt::format("has the name {}, which a server's NVSwitch gets", graph.quoted_name(node)));
    }
}

void read_links(Node& list, Graph& graph, LinkReader& links) {
    const Words keys = named_link_keys();
    for (Node& entry : list.items()) {
        entry.allow_keys(keys);
        const auto [a, b] = graph.read_pair(entry.at("between"));
        if (graph.spec().nodes[a] == Role::nvswitch || graph.spec().nodes[b] == Role::nvswitch)
            entry.at("between").fail("names an NVSwitch, whose links come from servers; change one under overrides");
        const LinkId link = graph.next_link();
        graph.add_link(a, b, links.profiles_for(link, links.read(entry, links.defaults())));
        if (const Node* name = entry.find("name")) graph.name_link(link, *name);
    }
}

void read_lists(Node& topology, Graph& graph, LinkReader& links) {
    topology.allow_keys(names_of(declared::listed_topology));
    read_nodes(topology, graph);
    if (Node* list = topology.find("links")) read_links(*list, graph, links);
    read_listed_servers(topology, graph, links);
}

void read_overrides(Node& overrides, Graph& graph, LinkReader& links, SwitchReader& switches) {
    const Words keys = named_link_keys();
    for (Node& entry : overrides.items()) {
        if (entry.find("switches")) {
            switches.read_override(entry, graph);
            continue;
        }
        entry.allow_keys(keys + names_of(declared::switch_override));
        const std::vector<PortId> ports = graph.read_links_of(entry);
        if (graph.spec().is_scale_up(ports.front() / 2)) refuse_keys_for_packets(entry);
        const auto read = [&](PortId port) { return links.read(entry, graph.spec().links[port / 2].profiles, port); };
        // Reading for one link may fill in queue keys, which must hold for all, as they will in the resolved text.
        std::ranges::for_each(ports, read);
        for (const PortId port : ports) graph.set_profiles(port / 2, links.profiles_for(port / 2, read(port)));
        if (const Node* name = entry.find("name")) {
            if (ports.size() > 1) name->refuse(fmt::format("cannot name {} parallel links", ports.size()));
            graph.name_link(ports.front() / 2, *name);
        }
    }
}

}  // namespace

void read_topology(Node& topology, Graph& graph, LinkReader& links, SwitchReader& switches, Inputs& inputs,
                   std::vector<std::string>& warnings) {
    if (topology.find("generator")) {
        generate_topology(topology, graph, links);
    } else if (topology.find("file")) {
        read_imported_topology(topology, graph, links, inputs, warnings);
    } else {
        read_lists(topology, graph, links);
    }
    if (Node* overrides = topology.find("overrides")) read_overrides(*overrides, graph, links, switches);
}

}  // namespace fmsim::scenarios
