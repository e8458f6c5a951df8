// summary.json.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "models/results.h"
#include "scenarios/load/scenario.h"
#include "scenarios/results/run_facts.h"

namespace fmsim::scenarios {

/// Of the results folder as a whole. Adding a file, a key or a last column does not raise it.
inline constexpr int results_format = 1;

/// The release of fmsim that is running.
std::string_view fmsim_version();

/// Over the flows that finished. Times are `never`, and slowdowns 0, where none did.
struct FlowFigures {
    std::uint64_t completed = 0;
    sim::Time mean_fct = sim::never;
    sim::Time median_fct = sim::never;
    sim::Time p99_fct = sim::never;
    double mean_slowdown = 0;
    double p99_slowdown = 0;
};

FlowFigures figures_of(const std::vector<models::FlowResult>& flows);

struct Summary {
    models::Totals totals;
    FlowFigures flows;
    std::vector<std::string> files;  ///< What else the run wrote but the report, relative to the folder.
    RunFacts run;
};

std::string digest_text(std::uint64_t digest);

void write_summary(const std::filesystem::path& path, const Scenario& scenario, const Summary& summary);

/// A summary of this or an earlier version.
struct StoredSummary {
    /// Keys with their values as text, in the file's order. A null is empty.
    using Figures = std::vector<std::pair<std::string, std::string>>;

    std::string version;
    Figures outcome;  ///< The single values outside `run`, but for the versions.
    Figures run;
    std::vector<std::string> files;
};

/// Throws InputError if the file is not a summary, or is of a later format.
StoredSummary read_summary(const std::filesystem::path& path);

/// Empty where there is no such key.
std::string figure(const StoredSummary::Figures& figures, std::string_view key);

}  // namespace fmsim::scenarios
