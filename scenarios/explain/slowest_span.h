// The part of a job to explain, as iterations.csv or collectives.csv has it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "models/trace/holdup.h"
#include "scenarios/load/scenario.h"

namespace fmsim::scenarios {

struct SlowestSpan {
    models::JobSpan span;
    /// As in `iteration 2 of "gpt", the slowest`.
    std::string name;
};

/// The slowest iteration, where one that did not end comes first. Without any, the same of the collectives if the run
/// has no flows to choose from, and else nothing. Throws InputError.
std::optional<SlowestSpan> slowest_span(const std::filesystem::path& results, const Scenario& scenario);

/// The same scenario, in which the messages of all its listed jobs are flows. That changes no outcome.
Scenario with_rows(const Scenario& scenario, const models::Registry& registry);

}  // namespace fmsim::scenarios
