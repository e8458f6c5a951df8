// What the command and a host program both do before they load a scenario.
#pragma once

#include <fmsim/scenarios/source.h>

#include <functional>
#include <string>
#include <vector>

#include "scenarios/load/scenario.h"
#include "scenarios/results/provenance.h"
#include "scenarios/run/warn.h"
#include "sim/team.h"

namespace fmsim::fm {
class Job;
}

namespace fmsim::scenarios {

/// The built-in models and those of `plugins`. Throws InputError for a file that is no plugin.
models::Registry registry_with(const std::vector<std::string>& plugins);

/// This fmsim with its plugins: the models that it has, and what tells them from others of the same names.
struct Build {
    models::Registry registry;
    Provenance provenance;
};

Build build_with(const std::vector<std::string>& plugins);

/// The version, the models and the plugins, as text that must be equal on all ranks of a job.
std::string describe_build(const Build& build);

std::vector<Override> overrides_of(const Source& source);

void leave_folder_out_of_warnings(Scenario& scenario, const std::filesystem::path& folder);

/// `warn` gets each warning as the loader words it. The scenario keeps them with its own folder left out of their
/// paths, so that a summary does not depend on where the files lay.
Scenario load_source(const Source& source, const models::Registry& registry, const Warn& warn = {},
                     FileSnapshot* snapshot = nullptr);
/// The scenario of a results folder, with its warnings in that form too.
Scenario load_stored_run(const std::filesystem::path& results, const models::Registry& registry);

/// A team of one where `job` is null.
sim::Team team_of(fm::Job* job, const char* call);

/// Runs what rank 0 does alone. If that throws, the ranks that wait for it get the same message.
void failing_job_on_error(fm::Job* job, const std::function<void()>& work);

}  // namespace fmsim::scenarios
