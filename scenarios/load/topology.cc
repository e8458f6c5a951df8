#include "scenarios/load/topology.h"

#include <fmt/format.h>

#include "scenarios/load/generators.h"
#include "scenarios/load/imported_topology.h"

namespace fmsim::scenarios {
namespace {

using models::Role;

Words named_link_keys() { return Words{"between", "name"} + LinkReader::keys(); }

void read_lists(Node& topology, Graph& graph, LinkReader& links) {
    topology.allow_keys({"hosts", "switches", "links", "overrides", "generator", "file"});
    std::vector<const Node*> names;
    for (const auto& [key, role] : {std::pair{"hosts", Role::host}, std::pair{"switches", Role::forwarder}}) {
        Node* list = topology.find(key);
        if (!list) continue;
        for (const Node& name : list->items()) {
            graph.add_node(read_name(name), role);
            names.push_back(&name);
        }
    }
    if (names.empty()) topology.fail("has no nodes; give it hosts and switches, a generator or a file");
    for (NodeId node = 0; node < names.size(); ++node) {
        if (graph.find_node(names[node]->text) != node) names[node]->refuse("names another node already");
    }

    Node* list = topology.find("links");
    if (!list) return;
    const Words keys = named_link_keys();
    for (Node& entry : list->items()) {
        entry.allow_keys(keys);
        const auto [a, b] = graph.read_pair(entry.at("between"));
        const LinkId link = graph.next_link();
        graph.add_link(a, b, links.profiles_for(link, links.read(entry, links.defaults())));
        if (const Node* name = entry.find("name")) graph.name_link(link, *name);
    }
}

void read_overrides(Node& overrides, Graph& graph, LinkReader& links, SwitchReader& switches) {
    const Words keys = named_link_keys();
    for (Node& entry : overrides.items()) {
        if (entry.find("switches")) {
            switches.read_override(entry, graph);
            continue;
        }
        entry.allow_keys(keys + Words{"switches"});
        const std::vector<PortId> ports = graph.read_links_of(entry);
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
