// The launcher's side of an adapter: it tries a program in parallel, and else runs it on one rank.
#pragma once

#include <filesystem>

#include "fm/job/launch.h"

namespace fmsim::sim::adapters {

struct Supervision {
    /// Every rank has the same command.
    fm::LaunchPlan ranks;
    /// The adapter, at the same path on every machine.
    std::filesystem::path library;
    /// What the adapter is told on any number of ranks.
    fm::Environment settings;
    /// Whether the settings change the results, so that one rank is not the plain program.
    bool needed_on_one_rank = false;
    bool verify = false;
    std::function<void(const std::string&)> say;
    /// Where the launch has other programs: the descriptor of news_variable.
    std::optional<int> news = {};
};

/// Returns the program's exit status, unless this process turns into the program. A program that is to start again
/// in the others' job gives 0.
int supervise(const Supervision& supervision);

}  // namespace fmsim::sim::adapters
