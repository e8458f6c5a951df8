// One run's response times, reduced to what a report shows.
#pragma once

#include <filesystem>

#include "scenarios/report/flow_figures.h"

namespace fmsim::scenarios {

struct StoredSummary;

struct CallReport {
    std::uint64_t calls = 0;
    std::uint64_t unfinished = 0;
    Statistics time_ns{no_figure, no_figure, no_figure, no_figure, no_figure};
    /// As FlowReport::fct_ns_steps.
    std::vector<double> time_ns_steps;
    std::vector<std::string> other_entries;  ///< Those that the selection leaves out.
};

/// Empty for a folder without calls. Throws InputError.
CallReport read_call_report(const std::filesystem::path& folder, const StoredSummary& summary,
                            const FlowSelection& selection);

}  // namespace fmsim::scenarios
