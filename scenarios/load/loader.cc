#include "scenarios/load/loader.h"

#include <fmt/format.h>

#include <limits>

#include "scenarios/load/action_log.h"
#include "scenarios/load/events.h"
#include "scenarios/load/includes.h"
#include "scenarios/load/migrate_inputs.h"
#include "scenarios/load/overrides.h"
#include "scenarios/load/queue_checks.h"
#include "scenarios/load/record.h"
#include "scenarios/load/switching.h"
#include "scenarios/load/topology.h"
#include "scenarios/load/traffic.h"
#include "scenarios/load/yaml.h"
#include "scenarios/load/yaml_writer.h"
#include "scenarios/text/files.h"

namespace fmsim::scenarios {
namespace {

void check_top_keys(Node& root) {
    // Keys that begin with x- only hold anchors.
    root.members().remove_if([](const Node& member) { return member.key.starts_with("x-"); });
    root.allow_keys(names_of(declared::resolved) + names_of(declared::unresolved));
    if (const Node* late = root.find("include")) late->fail("cannot be set by a variant, or in part");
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
    const Words order = names_of(declared::resolved);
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
        if (entry.job == models::none) {
            late += spec.flows.count_from(spec.duration, entry.first_flow, entry.flows);
            empty += entry.flows == 0;
        } else if (const models::ProgramSpec& program = spec.programs[entry.job]; program.start >= spec.duration) {
            late += std::max<std::uint64_t>(program.job->messages(), 1);
        }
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

}  // namespace

Loader::Text Loader::Text::of(const std::filesystem::path& file, InputFile content,
                              std::span<const Override> overrides) {
    return {file.string(),
            std::move(content.bytes),
            utf8_or_latin1(file.stem().string()),
            content.readers,
            {overrides.begin(), overrides.end()}};
}

Loader::Loader(const Text& text, Inputs files, const models::Registry& models, Flows flows)
    : registry(models), inputs(std::move(files)), root_(parse_yaml(text.file, with_readable_name(text.bytes))) {
    merge_includes(root_, text.overrides, inputs);
    scenario.resolved.readers = inputs.with_readers_of_parts(text.readers);
    const bool has_variants = root_.find("variants");
    scenario.warnings = apply_overrides(root_, text.overrides);
    check_version(root_);
    check_top_keys(root_);
    if (migration_.is_needed()) migrate_inputs(root_, inputs);
    models::NetworkSpec& spec = scenario.spec;
    scenario.name = read_name(root_.fill("name", text.default_name));
    spec.seed = read_count(root_.fill("seed", "1"), 0, std::numeric_limits<std::uint64_t>::max());
    if (const Node* duration = root_.find("duration")) spec.duration = read_positive_time(*duration);

    Node& defaults = root_.fill_map("defaults");
    defaults.allow_keys(names_of(declared::defaults) + TransportReader::sections(registry));
    links.emplace(defaults.fill_map("link"), registry, spec, inputs, migration_);
    SwitchReader switches(defaults.fill_map("switch"), scenario);
    transports.emplace(defaults, registry, spec);
    scenario.default_transport = transports->default_transport();

    read_topology(root_.at("topology"), graph, *links, switches, inputs, scenario.warnings);
    spec.routing = read_routing(root_.fill_map("routing"), registry, links->has_weights());
    scenario.components = count_components(spec);
    if (Node* events = root_.find("events")) spec.changes = read_events(*events, graph, *links);
    refuse_endless_outages(root_, graph, links->traces());
    std::optional<Traffic> traffic;
    if (Node* entries = root_.find("traffic"); entries && !entries->items().empty())
        traffic.emplace(entries->items(), traffic_context(), *transports, registry);
    // A variant may choose the algorithm.
    if (!has_variants) transports->refuse_idle_parameters();
    switches.check(graph);
    warn_of_reordering(root_.at("routing"), registry, scenario);
    check_queue_sizes(links->queue_sizes(), switches.written(), registry, scenario, migration_);
    Node* record = root_.find("record");
    if (record) spec.record = read_record(*record, graph);
    Node* driver = root_.find("driver");
    const Inputs::File actions = driver ? inputs.open(*driver) : Inputs::File{};
    migration_.finish();
    scenario.resolved.text = resolved_text(root_);

    // Flows can take seconds and gigabytes, so they come after every check that can do without them.
    if (flows == Flows::counted) return;
    if (traffic) {
        traffic->add_flows();
        warn_of_idle_traffic(root_.at("traffic"), scenario);
    }
    if (record) read_recorded_flows(*record, scenario);
    if (driver) read_action_log(actions, *this);
}

TrafficContext& Loader::traffic_context() {
    if (!traffic_context_)
        traffic_context_.emplace(
            TrafficContext{scenario, graph, inputs, std::make_shared<Reach>(graph), graph.hosts()});
    return *traffic_context_;
}

}  // namespace fmsim::scenarios
