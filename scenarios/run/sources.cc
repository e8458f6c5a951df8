#include "scenarios/run/sources.h"

#include <fmsim/fm/job.h>
#include <fmt/format.h>

#include <algorithm>

#include "scenarios/results/file_names.h"
#include "scenarios/text/input_error.h"

namespace fmsim::scenarios {

void leave_folder_out_of_warnings(Scenario& scenario, const std::filesystem::path& folder) {
    const std::string prefix = folder / "";
    for (std::string& warning : scenario.warnings) {
        if (warning.starts_with(prefix)) warning.erase(0, prefix.size());
    }
}

models::Registry registry_with(const std::vector<std::string>& plugins) {
    models::Registry registry = models::built_in_models();
    for (const std::string& plugin : plugins) {
        try {
            models::load_plugin(registry, plugin);
        } catch (const std::exception& error) {
            throw InputError(error.what());
        }
    }
    return registry;
}

Build build_with(const std::vector<std::string>& plugins) { return {registry_with(plugins), provenance_with(plugins)}; }

std::string describe_build(const Build& build) {
    const models::Registry& registry = build.registry;
    std::string text = fmt::format("fmsim {} with the models", fmsim_version());
    const auto add = [&](const auto& family) {
        for (const models::ModelType& model : family) text += fmt::format(" {}/{}", model.name, model.version);
    };
    add(registry.congestion_controls());
    add(registry.queues());
    add(registry.path_choosers());
    for (const PluginFile& plugin : build.provenance.plugins) text += ", and a plugin of SHA-256 " + plugin.sha256;
    return text;
}

std::vector<Override> overrides_of(const Source& source) {
    std::vector<Override> overrides;
    for (const std::string& assignment : source.overrides) overrides.push_back(parse_override(assignment));
    return overrides;
}

Scenario load_source(const Source& source, const models::Registry& registry, const Warn& warn, FileSnapshot* snapshot) {
    Scenario scenario = load_scenario(source.file, overrides_of(source), registry, snapshot);
    if (warn) std::ranges::for_each(scenario.warnings, warn);
    leave_folder_out_of_warnings(scenario, source.file.parent_path());
    return scenario;
}

Scenario load_stored_run(const std::filesystem::path& results, const models::Registry& registry) {
    Scenario scenario = load_stored_scenario(results / file_names::scenario, registry);
    leave_folder_out_of_warnings(scenario, results);
    return scenario;
}

sim::Team team_of(fm::Job* job, const char* call) { return job ? sim::Team(job->endpoint(), call) : sim::Team(); }

void failing_job_on_error(fm::Job* job, const std::function<void()>& work) {
    try {
        work();
    } catch (const std::exception& error) {
        if (job) job->fail(error.what());
        throw;
    }
}

}  // namespace fmsim::scenarios
