#pragma once

#include <chrono>
#include <functional>

#include "scenarios/run/plan.h"

namespace fmsim::fm {
class Job;
}

namespace fmsim::models {
class RunFailure;
}

namespace fmsim::scenarios {

using Clock = std::chrono::steady_clock;

inline constexpr std::chrono::minutes default_checkpoint_interval{10};

struct Progress {
    sim::Time now;
    std::uint64_t flows_completed;
};

struct RunControl {
    Clock::time_point started = Clock::now();  ///< Set-up counts from here.
    /// Asked on every rank, many times a second. The run stops, after a checkpoint, when it is true on any.
    std::function<bool()> wants_stop = [] { return false; };
    /// Called on rank 0 as often.
    std::function<void(const Progress&)> show_progress = [](const Progress&) {};
    /// Gets, on rank 0, what goes wrong with a checkpoint or the report without failing the run.
    Warn warn = [](const std::string&) {};
    /// Where the user chose no interval: the least time between checkpoints, if they are quick to make.
    Clock::duration shortest_checkpoint_interval = default_checkpoint_interval;
};

struct RunOutcome {
    bool stopped = false;  ///< The same on every rank.
    sim::Time reached{};
    /// Whole on rank 0 of a run that ended. The others have the totals, and the error if the results are partial.
    Summary summary;
};

/// Runs a plan that is not finished, on every rank of `team` together. `job` carries the team, or is null.
RunOutcome run_plan(RunPlan& plan, const models::Registry& registry, sim::Team& team, fm::Job* job,
                    const RunControl& control);

/// Its message, which for a pause deadlock names the switches.
std::string describe(const models::RunFailure& failure, const Scenario& scenario);

}  // namespace fmsim::scenarios
