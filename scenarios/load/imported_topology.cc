#include "scenarios/load/imported_topology.h"

#include <fmt/format.h>

#include <numeric>

#include "scenarios/load/limits.h"
#include "scenarios/load/servers.h"

namespace fmsim::scenarios {
namespace {

void apply(const LinkValues& values, DirectionSettings& settings) {
    models::LinkProfile& profile = settings.profile;
    profile.rate = values.rate.value_or(profile.rate);
    profile.delay = values.delay.value_or(profile.delay);
    profile.loss = values.loss.value_or(profile.loss);
    profile.weight = values.weight.value_or(profile.weight);
    if (values.rate) profile.trace = models::none;
    if (values.loss) profile.bursts = {};
    if (values.delay) settings.delay_spread = {};
}

/// Of both directions of the links for which `value_of` gives one. There must be some.
template <typename ValueOf>
std::uint64_t median(const std::vector<ImportedLink>& links, ValueOf value_of) {
    std::vector<std::uint64_t> values;
    for (const ImportedLink& link : links) {
        if (value_of(link)) values.insert(values.end(), {*value_of(link), *value_of(link.reverse())});
    }
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::ranges::nth_element(values, middle);
    return std::midpoint(*std::max_element(values.begin(), middle), *middle);
}

/// A datacenter's rate and delay are far from those of most maps, so a map's own medians replace them as defaults.
/// They are written into `defaults.link`, from where a stored scenario takes them again.
void fill_gaps(const std::string& path, const std::vector<ImportedLink>& imported, LinkReader& links,
               std::vector<std::string>& warnings) {
    const auto count = [&](auto lacks) { return static_cast<std::size_t>(std::ranges::count_if(imported, lacks)); };
    const std::size_t either = count([](const ImportedLink& link) { return !link.rate || !link.delay; });
    if (either == 0) return;
    const std::size_t rates = count([](const ImportedLink& link) { return !link.rate; });
    const std::size_t delays = count([](const ImportedLink& link) { return !link.delay; });
    std::string warning = fmt::format("{}: {} of {} links fall back on defaults.link: {} have no rate and {} no delay",
                                      path, either, imported.size(), rates, delays);
    const auto offer = [&](std::string_view key, const std::string& value) {
        if (links.has_written_default(key)) return;
        links.replace_default(key, value);
        warning += fmt::format("; its {} is the map's median, {}", key, value);
    };
    if (rates > 0 && rates < imported.size()) {
        offer("rate", format_rate({median(imported, [](const LinkValues& link) {
                  return link.rate ? std::optional(link.rate->bits_per_second) : std::nullopt;
              })}));
    }
    if (delays > 0 && delays < imported.size()) {
        offer("delay", format_time(Time(median(imported, [](const LinkValues& link) {
                  return link.delay ? std::optional<std::uint64_t>(link.delay->count()) : std::nullopt;
              }))));
    }
    warnings.push_back(std::move(warning));
}

bool has_traffic(const Node& root) {
    return std::ranges::any_of(root.children,
                               [](const Node& key) { return key.key == "traffic" && !key.children.empty(); });
}

models::Role role_of(ImportedNode::Kind kind) {
    using Kind = ImportedNode::Kind;
    if (kind == Kind::nvswitch) return models::Role::nvswitch;
    return kind == Kind::both || kind == Kind::forwarder ? models::Role::forwarder : models::Role::host;
}

void add_nodes(const ImportedGraph& imported, Graph& graph) {
    using Kind = ImportedNode::Kind;
    for (const ImportedNode& node : imported.nodes) {
        const NodeId added = graph.add_node(node.name, role_of(node.kind));
        if (node.place) graph.set_place(added, *node.place);
        if (node.kind == Kind::management) graph.keep_out_of_patterns(added);
    }
    for (NodeId node = 0; node < imported.nodes.size(); ++node)
        graph.set_bandwidth(node, {imported.nodes[node].upload, imported.nodes[node].download});
    graph.add_ids(imported.ids, !imported.labels_name_all);
}

}  // namespace

GraphOptions read_graph_options(Node& topology) {
    topology.allow_keys(names_of(declared::imported_topology));
    GraphOptions options;
    const Words formats = graph_formats();
    if (const Node* format = topology.find("format")) options.format = formats[read_choice(*format, formats)];
    if (const Node* unit = topology.find("rate_unit")) options.rate_unit = read_positive_rate(*unit);
    if (const Node* unit = topology.find("delay_unit")) options.delay_unit = read_positive_time(*unit);
    if (const Node* name = topology.find("delay_attribute")) options.delay_attribute = read_name(*name);
    if (const Node* directed = topology.find("directed")) options.directed = read_flag(*directed);
    if (const Node* nvswitches = topology.find("nvswitches")) options.has_nvswitches = read_flag(*nvswitches);
    return options;
}

void read_imported_topology(Node& topology, Graph& graph, LinkReader& links, Inputs& inputs,
                            std::vector<std::string>& warnings) {
    GraphOptions options = read_graph_options(topology);
    // The user may have given such links a rate, or may only want to see what the map holds.
    options.ignore_unclear_rates = links.has_written_default("rate") || !has_traffic(*topology.parent);
    const Inputs::File file = inputs.open(topology.at("file"));
    const ImportedGraph imported = import_graph(file.path, file.bytes, options);
    for (const ImportedLink& link : imported.links) {
        if (std::max(link.delay, link.reverse().delay) <= Time(limits::link_delay)) continue;
        topology.at("file").refuse(fmt::format("gives the link between {} and {} a delay above the limit of {}",
                                               imported.nodes[link.a].name, imported.nodes[link.b].name,
                                               format_time(limits::link_delay)));
    }
    warnings.insert(warnings.end(), imported.warnings.begin(), imported.warnings.end());
    fill_gaps(file.path, imported.links, links, warnings);

    graph.reserve(topology, static_cast<double>(imported.nodes.size()), static_cast<double>(imported.links.size()));
    add_nodes(imported, graph);
    for (const ImportedLink& link : imported.links) {
        const auto is_nvswitch = [&](NodeId node) { return graph.spec().nodes[node] == models::Role::nvswitch; };
        const bool is_scale_up = is_nvswitch(link.a) || is_nvswitch(link.b);
        LinkSettings settings = is_scale_up ? scale_up_defaults(links) : links.defaults();
        apply(link, settings[0]);
        apply(link.reverse(), settings[1]);
        const models::ProfilePair profiles = links.profiles_for(graph.next_link(), settings);
        is_scale_up ? graph.add_scale_up_link(link.a, link.b, profiles) : graph.add_link(link.a, link.b, profiles);
    }
}

}  // namespace fmsim::scenarios
