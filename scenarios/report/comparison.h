// Runs grouped by scenario, with estimates across their seeds.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "scenarios/report/call_report.h"
#include "scenarios/report/events.h"
#include "scenarios/report/flow_figures.h"
#include "scenarios/report/job_report.h"
#include "scenarios/report/link_figures.h"
#include "scenarios/report/series.h"

namespace fmsim::scenarios {

/// What the page shows of one run alone.
struct RunDetails {
    std::string summary;  ///< The text of summary.json.
    std::string seed;     ///< As text, since it may have more digits than a browser's numbers.
    LinkReport links;
    RecordWindow window;
    SeriesSet link_series;
    SeriesSet flow_series;
    JobReport jobs;
    EventList events;  ///< Only for a run with series or jobs.
    /// The command that explains its flows, but for `--flow`. Empty for a run that has not reached its end.
    std::string explain_command;
};

/// Runs that differ in nothing but the seed.
struct Group {
    std::string label;
    std::vector<FlowReport> runs;
    std::vector<CallReport> calls;      ///< One for each of `runs`.
    std::optional<RunDetails> details;  ///< Of the first run.
};

/// The mean of a figure over the runs that have it. Each member is no_figure where it cannot be known.
struct Estimate {
    double mean = no_figure;
    double margin = no_figure;  ///< Half the width of the 95% interval, by Student's t.
};

Estimate estimate(std::span<const double> figures);

template <typename Figure>
Estimate estimate(const Group& group, Figure figure_of) {
    std::vector<double> figures;
    for (const FlowReport& run : group.runs) figures.push_back(figure_of(run));
    return estimate(figures);
}

/// A group's transfers of some sizes. Counts are sums over its runs.
struct SizeRow {
    std::uint64_t least_bytes = 0;  ///< Both 0 for all sizes.
    std::uint64_t most_bytes = 0;
    std::uint64_t flows = 0;
    std::uint64_t unfinished = 0;
    double mean_bytes = no_figure;
    std::array<Estimate, statistic_names.size()> slowdown;
    std::array<Estimate, statistic_names.size()> fct_ns;
};

/// A row for each bin that has flows, and a last one for all sizes.
std::vector<SizeRow> rows_by_size(const Group& group);

struct FinishedShare {
    double time_ns;
    Estimate share;  ///< Of those that took at most that long, to the step of distribution_steps below it.
};

/// The distribution of completion times, at about as many times as there are distribution_steps.
std::vector<FinishedShare> fct_distribution(const Group& group);
std::vector<FinishedShare> response_time_distribution(const Group& group);

/// The content of fct.csv.
std::string fct_table(std::span<const Group> groups);

}  // namespace fmsim::scenarios
