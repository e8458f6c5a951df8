#include "scenarios/load/scenario.h"

#include <fmt/format.h>

#include <limits>
#include <optional>

#include "scenarios/load/events.h"
#include "scenarios/load/imported_topology.h"
#include "scenarios/load/limits.h"
#include "scenarios/load/migrate_inputs.h"
#include "scenarios/load/migration.h"
#include "scenarios/load/overrides.h"
#include "scenarios/load/queue_checks.h"
#include "scenarios/load/reach.h"
#include "scenarios/load/record.h"
#include "scenarios/load/switching.h"
#include "scenarios/load/topology.h"
#include "scenarios/load/traffic.h"
#include "scenarios/load/yaml.h"
#include "scenarios/load/yaml_writer.h"
#include "scenarios/text/files.h"

namespace fmsim::scenarios {
namespace {

constexpr std::uint64_t format_version = 2;

enum class Flows : std::uint8_t { counted, made };

InputFile read_users_file(const std::filesystem::path& file, FileSnapshot* snapshot) {
    return snapshot ? snapshot->read(file, {}, limits::scenario_bytes) : read_input(file, {}, limits::scenario_bytes);
}

/// Comes before all else, because a later version's keys would be refused with a less helpful cause.
void check_version(Node& root) {
    Node& version = root.fill("version", std::to_string(format_version));
    if (read_count(version, 1, std::numeric_limits<std::uint64_t>::max()) > format_version) {
        version.refuse(fmt::format("needs a later fmsim: this one reads up to version {}", format_version));
    }
    version.text = std::to_string(format_version);
}

Words top_keys() {
    return {"version", "name", "seed", "duration", "defaults", "topology", "routing", "traffic", "events", "record"};
}

void check_top_keys(Node& root) {
    // Keys that begin with x- only hold anchors.
    root.members().remove_if([](const Node& member) { return member.key.starts_with("x-"); });
    root.allow_keys(top_keys() + Words{"overrides", "variants", "variant"});
    root.erase("variants");
    Node& topology = root.at("topology");
    topology.members("{generator: fat-tree, k: 4} or {file: net.gml}");
    if (Node* beside = root.find("overrides")) {
        if (topology.find("overrides")) beside->fail("is also under topology; keep one");
        topology.children.push_back(*beside);
        topology.adopt_descendants();
        root.erase("overrides");
    }
}

std::string resolved_text(Node& root) {
    const Words order = top_keys();
    root.children.sort([&](const Node& a, const Node& b) {
        return std::ranges::find(order, a.key) < std::ranges::find(order, b.key);
    });
    return emit_yaml(root);
}

/// Of the flows that start too late to run, and of entries whose span has no arrival.
void warn_of_idle_traffic(Node& traffic, Scenario& scenario) {
    const models::NetworkSpec& spec = scenario.spec;
    const Node *first_late = nullptr, *first_empty = nullptr;
    std::size_t late = 0, empty = 0;
    auto keys = traffic.children.begin();
    for (const TrafficEntry& entry : scenario.entries) {
        late += spec.flows.count_from(spec.duration, entry.first_flow, entry.flows);
        empty += entry.flows == 0;
        if (late && !first_late) first_late = &*keys;
        if (empty && !first_empty) first_empty = &*keys;
        ++keys;
    }
    if (first_late) {
        scenario.warnings.push_back(first_late->remark(
            fmt::format("starts too late: in all, {} will never run, for starting at or after the duration of {}",
                        counted(late, "flow"), format_time(spec.duration))));
    }
    if (first_empty) {
        scenario.warnings.push_back(first_empty->remark(
            empty == 1 ? "has no flow" : fmt::format("has no flow, and nor have {} more entries", empty - 1)));
    }
}

Scenario read_scenario(std::string_view file, std::string_view text, const std::string& default_name,
                       std::span<const Override> overrides, Inputs inputs, const models::Registry& registry,
                       Flows flows) {
    Node root = parse_yaml(std::string(file), with_readable_name(text));
    Migration migration(root);
    const bool has_variants = root.is_map() && root.find("variants");
    Scenario scenario;
    scenario.warnings = apply_overrides(root, overrides);
    check_version(root);
    check_top_keys(root);
    if (migration.is_needed()) migrate_inputs(root, inputs);
    models::NetworkSpec& spec = scenario.spec;
    scenario.name = read_name(root.fill("name", default_name));
    spec.seed = read_count(root.fill("seed", "1"), 0, std::numeric_limits<std::uint64_t>::max());
    if (const Node* duration = root.find("duration")) spec.duration = read_positive_time(*duration);

    Node& defaults = root.fill_map("defaults");
    defaults.allow_keys(Words{"link", "switch", "protocol"} + TransportReader::sections(registry));
    LinkReader links(defaults.fill_map("link"), registry, spec, migration);
    SwitchReader switches(defaults.fill_map("switch"), scenario);
    TransportReader transports(defaults, registry, spec);
    scenario.default_transport = transports.default_transport();

    Graph graph(scenario);
    read_topology(root.at("topology"), graph, links, switches, inputs, scenario.warnings);
    spec.routing = read_routing(root.fill_map("routing"), registry, links.has_weights());
    scenario.components = count_components(spec);
    if (Node* events = root.find("events")) spec.changes = read_events(*events, graph, links);
    std::optional<Traffic> traffic;
    if (Node* entries = root.find("traffic"); entries && !entries->items().empty())
        traffic.emplace(*entries, scenario, graph, transports, inputs, registry);
    // A variant may choose the algorithm.
    if (!has_variants) transports.refuse_idle_parameters();
    switches.check(graph);
    check_queue_sizes(links.queue_sizes(), switches.written(), registry, scenario, migration);
    Node* record = root.find("record");
    if (record) spec.record = read_record(*record, graph);
    migration.finish();
    scenario.resolved.text = resolved_text(root);

    // Flows can take seconds and gigabytes, so they come after every check that can do without them.
    if (traffic && flows == Flows::made) {
        traffic->add_flows();
        warn_of_idle_traffic(root.at("traffic"), scenario);
    }
    if (record && flows == Flows::made) read_recorded_flows(*record, scenario);
    scenario.resolved.inputs = inputs.take_copies();
    return scenario;
}

Scenario load_file(const std::filesystem::path& file, const InputFile& content, Inputs inputs,
                   std::span<const Override> overrides, const models::Registry& registry, Flows flows = Flows::made) {
    Scenario scenario = read_scenario(file.string(), content.bytes, utf8_or_latin1(file.stem().string()), overrides,
                                      std::move(inputs), registry, flows);
    scenario.resolved.readers = content.readers;
    return scenario;
}

}  // namespace

Scenario load_scenario(const std::filesystem::path& file, std::span<const Override> overrides,
                       const models::Registry& registry, FileSnapshot* snapshot) {
    return load_file(file, read_users_file(file, snapshot), Inputs(file.parent_path(), snapshot), overrides, registry);
}

ResolvedScenario resolve_scenario(const std::filesystem::path& file, std::span<const Override> overrides,
                                  const models::Registry& registry, FileSnapshot* snapshot) {
    return load_file(file, read_users_file(file, snapshot), Inputs(file.parent_path(), snapshot), overrides, registry,
                     Flows::counted)
        .resolved;
}

Scenario load_stored_scenario(const std::filesystem::path& file, const models::Registry& registry) {
    Inputs inputs = Inputs::stored_with(file);
    return load_file(file, read_input(file), std::move(inputs), {}, registry);
}

std::map<std::string, Place> load_stored_places(const std::filesystem::path& file) {
    Inputs inputs = Inputs::stored_with(file);
    Node root = parse_yaml(file.string(), with_readable_name(read_input(file).bytes));
    root.adopt_descendants();
    Node& topology = root.at("topology");
    if (!topology.find("file")) return {};
    const Inputs::File map = inputs.open(topology.at("file"));
    return import_places(map.path, map.bytes, read_graph_options(topology).format);
}

Scenario load_scenario(ResolvedScenario resolved, const models::Registry& registry) {
    Scenario scenario = read_scenario("scenario.yaml", resolved.text, "scenario", {},
                                      Inputs(std::move(resolved.inputs)), registry, Flows::made);
    scenario.resolved.readers = resolved.readers;
    return scenario;
}

std::vector<std::string> variant_names(const std::filesystem::path& file, FileSnapshot* snapshot) {
    Node root = parse_yaml(file.string(), read_users_file(file, snapshot).bytes);
    root.adopt_descendants();
    std::vector<std::string> names;
    for (const Node& variant : root.fill_map("variants").members()) names.push_back(variant.key);
    return names;
}

}  // namespace fmsim::scenarios
