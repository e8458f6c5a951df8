// From a scenario file to the network that it describes. Every mistake in the input is thrown as an InputError.
#pragma once

#include <fmsim/models/registry.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "models/spec.h"
#include "scenarios/import/geography.h"
#include "scenarios/text/names.h"

namespace fmsim::scenarios {

class FileSnapshot;

/// One `--set KEY=VALUE`. The value is YAML. `--seed N` is the key `seed`, and the key `variant` chooses a variant.
struct Override {
    std::string key;
    std::string value;
};

/// Splits `KEY=VALUE`.
Override parse_override(std::string_view assignment);

/// Who but its owner may read a file, as the bits `group_read`, for this process's effective group, and `others_read`.
/// No one else may read a copy.
struct Readers {
    std::filesystem::perms of_file = std::filesystem::perms::none;
    std::filesystem::perms through_folders = std::filesystem::perms::none;  ///< Who may enter all those above it.
};

struct InputFile {
    std::string name;  ///< A plain file name, unique among a scenario's inputs. The scenario says `inputs/NAME`.
    std::string bytes;
    Readers readers;
};

/// A scenario that needs nothing else: what a results folder keeps as `scenario.yaml` and `inputs/`.
struct ResolvedScenario {
    std::string text;  ///< YAML, with `version` and every default and override filled in.
    std::vector<InputFile> inputs;
    Readers readers;  ///< Of the scenario's own file.
};

/// The flows of one `traffic` entry, which follow those of the entry before it.
struct TrafficEntry {
    std::string name;  ///< Its `name`, or else its position, from 0.
    models::FlowId first_flow = 0;
    std::uint32_t flows = 0;
    /// Into NetworkSpec::programs, for an entry that has a job.
    std::uint32_t job = models::none;
};

struct Scenario {
    std::string name;
    models::NetworkSpec spec;
    Names node_names;                                  ///< By NodeId.
    std::map<models::NodeId, Place> places;            ///< Of the nodes that a map places.
    std::map<models::LinkId, std::string> link_names;  ///< Of the links that have one.
    std::vector<TrafficEntry> entries;
    models::TransportSpec default_transport;  ///< For the transfers that a host program starts.
    std::uint32_t components = 0;
    std::vector<std::string> warnings;
    ResolvedScenario resolved;
};

/// A scenario's own file, through the `snapshot` if there is one.
InputFile read_users_file(const std::filesystem::path& file, FileSnapshot* snapshot);

/// Loads a file, with its chosen variant and then the other `overrides` applied in order. With a `snapshot`, the
/// file and its inputs are read through that.
Scenario load_scenario(const std::filesystem::path& file, std::span<const Override> overrides,
                       const models::Registry& registry, FileSnapshot* snapshot = nullptr);

/// The `resolved` of load_scenario, without the time and memory that flows take, and so without the checks of each.
ResolvedScenario resolve_scenario(const std::filesystem::path& file, std::span<const Override> overrides,
                                  const models::Registry& registry, FileSnapshot* snapshot = nullptr);

/// Loads a results folder's `scenario.yaml`, whose defaults may have taken it past the limit of a user's file. Reads
/// no other file than those in the folder's `inputs/`.
Scenario load_stored_scenario(const std::filesystem::path& file, const models::Registry& registry);

/// Where the map of a results folder's `scenario.yaml` places its nodes, by name and by id. It needs none of the
/// scenario's plugins, and reads no other input.
std::map<std::string, Place> load_stored_places(const std::filesystem::path& file);

/// Touches no file, and gives the same Scenario, warnings apart, as the load that made `resolved`. The text is
/// written anew, so that it can be compared whichever version wrote it.
Scenario load_scenario(ResolvedScenario resolved, const models::Registry& registry);

/// The names under `variants`, in the file's order.
std::vector<std::string> variant_names(const std::filesystem::path& file, FileSnapshot* snapshot = nullptr);

}  // namespace fmsim::scenarios
