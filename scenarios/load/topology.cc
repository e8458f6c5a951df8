#include "scenarios/load/topology.h"

#include <fmt/format.h>

#include "scenarios/import/graph.h"
#include "scenarios/load/generators.h"
#include "scenarios/load/limits.h"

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

LinkSettings settings_of(const ImportedLink& link, LinkSettings settings) {
    for (auto& [profile, delay_spread] : settings) {
        profile.rate = link.rate.value_or(profile.rate);
        profile.delay = link.delay.value_or(profile.delay);
        profile.loss = link.loss.value_or(profile.loss);
        profile.weight = link.weight.value_or(profile.weight);
        if (link.delay) delay_spread = {};
    }
    return settings;
}

void warn_of_defaults(const std::string& path, const std::vector<ImportedLink>& links,
                      std::vector<std::string>& warnings) {
    const auto count = [&](auto lacks) { return std::ranges::count_if(links, lacks); };
    const auto either = count([](const ImportedLink& link) { return !link.rate || !link.delay; });
    if (either == 0) return;
    warnings.push_back(fmt::format("{}: {} of {} links fall back on defaults.link: {} have no rate and {} no delay",
                                   path, either, links.size(),
                                   count([](const ImportedLink& link) { return !link.rate; }),
                                   count([](const ImportedLink& link) { return !link.delay; })));
}

void read_imported(Node& topology, Graph& graph, LinkReader& links, Inputs& inputs,
                   std::vector<std::string>& warnings) {
    topology.allow_keys({"file", "format", "overrides"});
    const Words formats = graph_formats();
    const Node* format = topology.find("format");
    const std::string_view format_name = format ? formats[read_choice(*format, formats)] : "";
    const Inputs::File file = inputs.open(topology.at("file"));
    const ImportedGraph imported = import_graph(file.path, file.bytes, format_name);

    graph.reserve(topology, static_cast<double>(imported.nodes.size()), static_cast<double>(imported.links.size()));
    for (const ImportedNode& node : imported.nodes) {
        graph.add_node(node.name, node.kind == ImportedNode::Kind::host ? Role::host : Role::forwarder);
    }
    for (const ImportedLink& link : imported.links) {
        if (link.delay > Time(limits::link_delay)) {
            topology.at("file").refuse(fmt::format("gives the link between {} and {} a delay above the limit of {}",
                                                   imported.nodes[link.a].name, imported.nodes[link.b].name,
                                                   format_time(limits::link_delay)));
        }
        graph.add_link(link.a, link.b, links.profiles_for(graph.next_link(), settings_of(link, links.defaults())));
    }
    warnings.insert(warnings.end(), imported.warnings.begin(), imported.warnings.end());
    warn_of_defaults(file.path, imported.links, warnings);
}

void read_overrides(Node& overrides, Graph& graph, LinkReader& links) {
    const Words keys = named_link_keys();
    for (Node& entry : overrides.items()) {
        entry.allow_keys(keys);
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

void read_topology(Node& topology, Graph& graph, LinkReader& links, Inputs& inputs,
                   std::vector<std::string>& warnings) {
    if (topology.find("generator")) {
        generate_topology(topology, graph, links);
    } else if (topology.find("file")) {
        read_imported(topology, graph, links, inputs, warnings);
    } else {
        read_lists(topology, graph, links);
    }
    if (Node* overrides = topology.find("overrides")) read_overrides(*overrides, graph, links);
}

}  // namespace fmsim::scenarios
