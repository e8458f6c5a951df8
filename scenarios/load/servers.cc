#include "scenarios/load/servers.h"

#include <fmt/format.h>

#include "scenarios/load/limits.h"
#include "scenarios/load/node_range.h"

namespace fmsim::scenarios {
namespace {

using models::Role;

/// NVLink's in a server of H100s.
constexpr BitRate usual_rate{3'600'000'000'000};

}  // namespace

LinkSettings scale_up_defaults(const LinkReader& links) {
    LinkSettings settings = links.defaults();
    for (DirectionSettings& direction : settings)
        direction.profile = {.rate = direction.profile.rate, .delay = direction.profile.delay};
    return settings;
}

LinkSettings read_scale_up_link(Node& topology, LinkReader& links) {
    Node& keys = topology.fill_map("scale_up_link");
    keys.members("{rate: 3600Gbps, delay: 1us}");
    refuse_keys_for_packets(keys);
    keys.allow_keys(names_of(declared::scale_up_direction) + names_of(declared::scale_up_reverse));
    // The default rate of links is meant for the fabric, which is far slower.
    if (links.defaults()[0].profile.rate.bits_per_second < usual_rate.bits_per_second)
        keys.fill("rate", format_rate(usual_rate));
    return links.read(keys, scale_up_defaults(links));
}

void refuse_keys_for_packets(Node& link) {
    const Words allowed = names_of(declared::scale_up_direction);
    for (const std::string_view key : names_of(declared::link_direction)) {
        const Node* value = link.find(key);
        if (value && std::ranges::count(allowed, key) == 0)
            value->fail(
                "is for packets; a link within a server carries whole chunks, loses none, and has only a rate and a "
                "delay");
    }
    if (const Node* rate = link.find("rate")) {
        if (rate->is_map()) rate->fail("cannot be a trace on a link within a server; set_link can change its rate");
        read_positive_rate(*rate);
    }
    if (Node* reverse = link.find("reverse"); reverse && reverse->is_map()) refuse_keys_for_packets(*reverse);
}

void add_listed_nvswitches(Node& topology, Graph& graph) {
    Node* servers = topology.find("servers");
    if (!servers) return;
    if (servers->is_scalar())
        servers->refuse("should list each server's hosts, as in [h0..h7, h8..h15], or be beside generator: rail");
    const std::size_t count = servers->items().size();
    if (graph.spec().nodes.size() + count > limits::nodes)
        servers->fail(fmt::format("brings the nodes above the limit of {}", limits::nodes));
    graph.add_nodes(nvswitch_prefix, static_cast<std::uint32_t>(count), Role::nvswitch);
}

void read_listed_servers(Node& topology, Graph& graph, LinkReader& links) {
    Node* servers = topology.find("servers");
    if (!servers || servers->items().empty()) {
        if (const Node* link = topology.find("scale_up_link"))
            link->fail("is for servers, and the topology lists none");
        return;
    }
    const LinkSettings settings = read_scale_up_link(topology, links);
    auto nvswitch = static_cast<NodeId>(graph.spec().nodes.size() - servers->items().size());
    const auto add_gpu = [&](const Node& name) {
        const NodeId gpu = graph.read_node(name);
        if (graph.spec().nodes[gpu] != Role::host) name.refuse("is no host, and so cannot be a server's GPU");
        if (graph.spec().nvswitch_of(gpu) != models::none) name.refuse("is in a server already");
        graph.add_scale_up_link(gpu, nvswitch, links.profiles_for(graph.next_link(), settings));
    };
    for (Node& server : servers->items()) {
        if (server.is_scalar()) {
            if (!NodeRange::of(server, graph))
                server.refuse("should be a range or a list; one server is written [[a, b]]");
            for_each_name(server, graph, add_gpu);
        } else {
            if (server.items().empty()) server.fail("has no hosts");
            for (Node& name : server.children) for_each_name(name, graph, add_gpu);
        }
        ++nvswitch;
    }
}

}  // namespace fmsim::scenarios
