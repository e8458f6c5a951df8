#pragma once

#include "fm/job/children.h"
#include "fm/job/environment.h"

namespace fmsim::fm {

struct LaunchPlan {
    /// The command line of each rank.
    std::vector<std::vector<std::string>> commands;
    /// As in a JobPlan.
    std::vector<std::string> hosts;
    Environment environment;
    /// The ranks inherit the transport, the timeout, the interface and encryption. `notify` hears of a rank that fails.
    JobOptions options;
    /// If set, hears of the signal that asks the job to stop.
    std::function<void(int)> on_signal;
    /// Ranks of this program exit with 2 only if the job has failed of bad input. That is then the launch's status,
    /// even if a rank that merely heard of it has exited sooner.
    std::string knows_bad_input = {};
};

/// Starts programs as the ranks of a job, passes signals on to them, and waits. Once one has failed, the rest are given
/// a moment and then killed. Returns the status of the first that failed, or 0. What was
/// `already_started` is treated in the same way.
int launch(const LaunchPlan& plan, Children already_started = {});

}  // namespace fmsim::fm
