#include "scenarios/load/generators.h"

#include <fmt/format.h>

#include "scenarios/load/limits.h"
#include "scenarios/load/servers.h"

namespace fmsim::scenarios {
namespace {

using models::Role;

std::uint32_t read_number_of(const Node& node, std::uint32_t least = 1) {
    return static_cast<std::uint32_t>(read_count(node, least, limits::nodes));
}

/// What every generator does with the topology's keys and the graph.
class Builder {
public:
    Builder(Node& topology, Graph& graph, LinkReader& links) : keys(topology), graph_(graph), links_(links) {}

    /// The settings under an optional key such as `host_link`.
    LinkSettings tier(std::string_view key, const LinkSettings& inherited) {
        Node* map = keys.find(key);
        if (!map) return inherited;
        map->allow_keys(LinkReader::keys());
        return links_.read(*map, inherited);
    }
    LinkSettings tier(std::string_view key) { return tier(key, links_.defaults()); }

    /// Makes room, then adds the hosts and links them, rack by rack, to the first switches that will be added.
    void add_racks(double racks, std::uint32_t hosts_per_rack, double switches, double links_between_switches) {
        const double host_count = racks * hosts_per_rack;
        add_hosts(host_count, switches, links_between_switches, [&](NodeId host) { return host / hosts_per_rack; });
    }
    /// The same, where `switch_of` gives a host's switch by its position among them.
    void add_hosts(double count, double switches, double other_links, auto switch_of) {
        graph_.reserve(keys, count + switches, count + other_links);
        const auto hosts = static_cast<std::uint32_t>(count);
        graph_.add_nodes("h", hosts, Role::host);
        const LinkSettings settings = tier("host_link");
        for (NodeId host = 0; host < hosts; ++host) join(host, hosts + switch_of(host), settings);
    }
    /// After all other nodes. The hosts are their GPUs, server by server.
    void add_servers(std::uint32_t servers, std::uint32_t gpus) {
        const LinkSettings settings = read_scale_up_link(keys, links_);
        const NodeId first = graph_.add_nodes(nvswitch_prefix, servers, Role::nvswitch);
        for (NodeId gpu = 0; gpu < servers * gpus; ++gpu)
            graph_.add_scale_up_link(gpu, first + gpu / gpus, links_.profiles_for(graph_.next_link(), settings));
    }

    NodeId add_switch(std::string_view name) { return graph_.add_node(name, Role::forwarder); }
    NodeId add_switches(std::string_view prefix, std::uint32_t count) {
        return graph_.add_nodes(prefix, count, Role::forwarder);
    }

    void join(NodeId a, NodeId b, const LinkSettings& settings) {
        graph_.add_link(a, b, links_.profiles_for(graph_.next_link(), settings));
    }

    Node& keys;

private:
    Graph& graph_;
    LinkReader& links_;
};

void fat_tree(Builder& builder) {
    const Node& k_node = builder.keys.at("k");
    const std::uint32_t k = read_number_of(k_node, 2);
    if (k % 2 != 0) k_node.refuse("should be even");
    const std::uint32_t half = k / 2;
    const double racks = 1.0 * k * half;
    builder.add_racks(racks, half, 2 * racks + racks / 2, 2 * racks * half);

    const NodeId edge = builder.add_switches("edge", k * half);
    const NodeId aggregation = builder.add_switches("agg", k * half);
    const NodeId core = builder.add_switches("core", half * half);
    const LinkSettings fabric = builder.tier("fabric_link");
    const LinkSettings top = builder.tier("core_link", fabric);
    for (std::uint32_t i = 0; i < k * half; ++i) {
        for (std::uint32_t j = 0; j < half; ++j) builder.join(edge + i, aggregation + i - i % half + j, fabric);
        for (std::uint32_t j = 0; j < half; ++j) builder.join(aggregation + i, core + i % half * half + j, top);
    }
}

void add_leaves_and_spines(Builder& builder, std::uint32_t leaves, std::uint32_t spines) {
    const NodeId leaf = builder.add_switches("leaf", leaves);
    const NodeId spine = builder.add_switches("spine", spines);
    const LinkSettings fabric = builder.tier("fabric_link");
    for (std::uint32_t i = 0; i < leaves; ++i) {
        for (std::uint32_t j = 0; j < spines; ++j) builder.join(leaf + i, spine + j, fabric);
    }
}

void leaf_spine(Builder& builder) {
    const std::uint32_t leaves = read_number_of(builder.keys.at("leaves"));
    const std::uint32_t spines = read_number_of(builder.keys.at("spines"));
    builder.add_racks(leaves, read_number_of(builder.keys.at("hosts_per_leaf")), leaves + spines,
                      1.0 * leaves * spines);
    add_leaves_and_spines(builder, leaves, spines);
}

/// A group of servers has a leaf for each rail, and GPU i of each of them is on the group's leaf i.
void rail(Builder& builder) {
    // Half the ports of a usual switch.
    constexpr std::uint32_t usual_servers_per_leaf = 32;
    Node& keys = builder.keys;
    const std::uint32_t servers = read_number_of(keys.at("servers"));
    const std::uint32_t gpus = read_number_of(keys.fill("gpus_per_server", "8"));
    const std::uint32_t per_leaf =
        std::min(servers, read_number_of(keys.fill("servers_per_leaf", std::to_string(usual_servers_per_leaf))));
    const std::uint32_t groups = (servers - 1) / per_leaf + 1;
    const bool needs_spines = groups > 1 || (servers > 1 && gpus > 1);
    const Node& spines_node = keys.fill("spines", std::to_string(needs_spines ? per_leaf : 0));
    const std::uint32_t spines = read_number_of(spines_node, 0);
    if (spines == 0 && groups > 1) {
        spines_node.refuse(fmt::format(
            "leaves the {} leaves of a rail unconnected; add spines, or write servers_per_leaf: {}", groups, servers));
    }
    const double hosts = 1.0 * servers * gpus, leaves = 1.0 * groups * gpus;
    builder.add_hosts(hosts, leaves + spines + servers, leaves * spines + hosts,
                      [&](NodeId host) { return host / gpus / per_leaf * gpus + host % gpus; });
    add_leaves_and_spines(builder, groups * gpus, spines);
    builder.add_servers(servers, gpus);
}

void dumbbell(Builder& builder) {
    builder.add_racks(2, read_number_of(builder.keys.fill("pairs", "2")), 2, 1);
    const NodeId left = builder.add_switch("left");
    builder.join(left, builder.add_switch("right"), builder.tier("bottleneck"));
}

void torus(Builder& builder) {
    Node& dimensions = builder.keys.at("dimensions");
    if (dimensions.items().empty()) dimensions.fail("should list the length of each ring, as in [4, 4]");
    std::vector<std::uint32_t> lengths;
    double switches = 1;
    double links_per_switch = 0;
    for (const Node& length : dimensions.items()) {
        lengths.push_back(read_number_of(length, 2));
        switches *= lengths.back();
        links_per_switch += lengths.back() == 2 ? 0.5 : 1;
    }
    builder.add_racks(switches, read_number_of(builder.keys.fill("hosts_per_switch", "1")), switches,
                      switches * links_per_switch);

    const auto count = static_cast<std::uint32_t>(switches);
    const NodeId first = builder.add_switches("s", count);
    const LinkSettings fabric = builder.tier("fabric_link");
    for (std::uint32_t i = 0; i < count; ++i) {
        std::uint32_t stride = 1;
        for (const std::uint32_t length : lengths) {
            const std::uint32_t place = i / stride % length;
            // Closing a ring of two would only repeat its link.
            if (place + 1 < length) {
                builder.join(first + i, first + i + stride, fabric);
            } else if (length > 2) {
                builder.join(first + i, first + i - place * stride, fabric);
            }
            stride *= length;
        }
    }
}

/// Kim, Dally, Scott and Abts, ISCA 2008: every pair of routers in a group is joined, and so is every pair of groups.
void dragonfly(Builder& builder) {
    const std::uint32_t routers = read_number_of(builder.keys.at("routers_per_group"));
    const std::uint64_t global_ports =
        std::uint64_t{routers} * read_number_of(builder.keys.fill("global_links_per_router", "1"));
    const Node& groups_node = builder.keys.fill("groups", std::to_string(global_ports + 1));
    const std::uint32_t groups = read_number_of(groups_node, 2);
    if (groups - 1 > global_ports) {
        groups_node.refuse(fmt::format(
            "is more than the {} that routers_per_group and global_links_per_router can join", global_ports + 1));
    }
    const std::uint64_t links_per_pair = global_ports / (groups - 1);
    const double switches = 1.0 * groups * routers;
    const double global_links = 0.5 * groups * (groups - 1) * static_cast<double>(links_per_pair);
    builder.add_racks(switches, read_number_of(builder.keys.fill("hosts_per_router", "1")), switches,
                      switches * (routers - 1) / 2 + global_links);

    const NodeId first = builder.add_switches("r", groups * routers);
    const LinkSettings local = builder.tier("fabric_link");
    const LinkSettings global = builder.tier("global_link", local);
    for (std::uint32_t i = 0; i < groups * routers; ++i) {
        for (std::uint32_t j = i + 1; j % routers != 0; ++j) builder.join(first + i, first + j, local);
    }
    // A group's global ports go to its routers in turn, and to the other groups in turn.
    const auto router = [&](std::uint32_t group, std::uint32_t port) {
        return first + group * routers + port % routers;
    };
    for (std::uint32_t a = 0; a < groups; ++a) {
        for (std::uint32_t b = a + 1; b < groups; ++b) {
            for (std::uint32_t copy = 0; copy < links_per_pair; ++copy) {
                const std::uint32_t round = copy * (groups - 1);
                builder.join(router(a, round + b - 1), router(b, round + a), global);
            }
        }
    }
}

struct Generator : GeneratorKeys {
    void (*build)(Builder&);
};

constexpr Generator generators[]{
    {{"fat-tree", declared::fat_tree}, fat_tree},    {{"leaf-spine", declared::leaf_spine}, leaf_spine},
    {{"dumbbell", declared::dumbbell}, dumbbell},    {{"torus", declared::torus}, torus},
    {{"dragonfly", declared::dragonfly}, dragonfly}, {{"rail", declared::rail}, rail},
};

}  // namespace

std::vector<GeneratorKeys> keys_of_generators() { return {std::begin(generators), std::end(generators)}; }

void generate_topology(Node& topology, Graph& graph, LinkReader& links) {
    const Generator& generator = read_named(topology.at("generator"), generators);
    topology.allow_keys(names_of(generator.keys) + names_of(declared::generated_topology));
    Builder builder(topology, graph, links);
    generator.build(builder);
}

}  // namespace fmsim::scenarios
