#include "scenarios/load/scenario.h"

#include "scenarios/load/imported_topology.h"
#include "scenarios/load/includes.h"
#include "scenarios/load/limits.h"
#include "scenarios/load/loader.h"
#include "scenarios/load/yaml.h"
#include "scenarios/text/files.h"

namespace fmsim::scenarios {
namespace {

using Flows = Loader::Flows;

Scenario load(const Loader::Text& text, Inputs inputs, const models::Registry& registry, Flows flows = Flows::made) {
    Loader loader(text, std::move(inputs), registry, flows);
    loader.scenario.resolved.inputs = loader.inputs.take_copies();
    return std::move(loader.scenario);
}

Scenario load_users_file(const std::filesystem::path& file, std::span<const Override> overrides,
                         const models::Registry& registry, FileSnapshot* snapshot, Flows flows) {
    return load(Loader::Text::of(file, read_users_file(file, snapshot), overrides),
                Inputs(file.parent_path(), snapshot), registry, flows);
}

}  // namespace

InputFile read_users_file(const std::filesystem::path& file, FileSnapshot* snapshot) {
    return snapshot ? snapshot->read(file, {}, limits::scenario_bytes) : read_input(file, {}, limits::scenario_bytes);
}

Scenario load_scenario(const std::filesystem::path& file, std::span<const Override> overrides,
                       const models::Registry& registry, FileSnapshot* snapshot) {
    return load_users_file(file, overrides, registry, snapshot, Flows::made);
}

ResolvedScenario resolve_scenario(const std::filesystem::path& file, std::span<const Override> overrides,
                                  const models::Registry& registry, FileSnapshot* snapshot) {
    return load_users_file(file, overrides, registry, snapshot, Flows::counted).resolved;
}

Scenario load_stored_scenario(const std::filesystem::path& file, const models::Registry& registry) {
    Inputs inputs = Inputs::stored_with(file);
    return load(Loader::Text::of(file, read_input(file), {}), std::move(inputs), registry);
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
    return load({"scenario.yaml", std::move(resolved.text), "scenario", resolved.readers},
                Inputs(std::move(resolved.inputs)), registry);
}

std::vector<std::string> variant_names(const std::filesystem::path& file, FileSnapshot* snapshot) {
    Node root = parse_yaml(file.string(), read_users_file(file, snapshot).bytes);
    Inputs inputs(file.parent_path(), snapshot);
    merge_includes(root, {}, inputs);
    root.adopt_descendants();
    std::vector<std::string> names;
    for (const Node& variant : root.fill_map("variants").members()) names.push_back(variant.key);
    return names;
}

}  // namespace fmsim::scenarios
