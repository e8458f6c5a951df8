#pragma once

#include <string>
#include <vector>

#include "scenarios/run/sweep.h"

namespace fmsim::scenarios::cli {

/// The lines with which a sweep ends: its settings, best first. None unless there are several, and they have jobs.
std::vector<std::string> ranking_lines(const std::vector<SweepRun>& runs);

}  // namespace fmsim::scenarios::cli
