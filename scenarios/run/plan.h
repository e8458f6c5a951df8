// What a run starts from. Rank 0 makes the plan, and is the only rank that reads or writes a file.
#pragma once

#include <memory>

#include "models/network.h"
#include "scenarios/run/output.h"
#include "scenarios/run/sources.h"

namespace fmsim::scenarios {

struct RunPlan {
    Scenario scenario;
    SavedRun from;
    SavedParts saved;  ///< On rank 0, until the run has taken them up.
    sim::Protocol protocol = sim::Protocol::automatic;
    /// Each node's rank at the start. Empty: the ranks work it out.
    std::vector<std::int32_t> owners;
    models::Balance balance = models::Balance::automatic;
    std::unique_ptr<RunOutput> output;
    /// The folder holds this run's results already, and there is nothing to do.
    bool finished = false;
    /// The results are only compared and thrown away, so they get no report and no checkpoint.
    bool throwaway = false;
};

struct Destination {
    std::filesystem::path folder;  ///< Empty for a new one under results/.
    bool force = false;
    bool resume = false;
    std::chrono::nanoseconds checkpoint_every{};  ///< 0 for the default, or for that of the run that is resumed.
    /// With `resume`: this scenario's run is done again, unasked, if another release or other plugins made it.
    bool redo_outdated = false;
};

/// These throw InputError before anything in the folder has changed. Where the run has ended there in a failure,
/// they throw that again.
RunPlan plan_run(Scenario scenario, const Destination& destination, const Build& build, const Warn& warn);
RunPlan plan_resume(const Destination& destination, const Build& build, const Warn& warn);

/// Takes a folder for a new run, and leaves RunOutput::begin to the caller. Throws InputError as plan_run does.
std::unique_ptr<RunOutput> claim_folder(std::string_view scenario_name, const Destination& destination,
                                        const Build& build);

/// Gives every rank the plan of rank 0, without its output. A rank with `has_plan` is rank 0 or was forked from it.
void share_plan(RunPlan& plan, bool has_plan, const models::Registry& registry, sim::Team& team);

}  // namespace fmsim::scenarios
