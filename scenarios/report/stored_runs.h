// Results folders and sweeps, read for a report. Every function throws InputError.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "scenarios/load/scenario.h"
#include "scenarios/report/report.h"
#include "scenarios/report/standings.h"

namespace fmsim::scenarios {

/// A folder's summary, series and jobs, with `links`.
RunDetails read_details(const std::filesystem::path& folder, LinkReport links, const SeriesChoice& choice = {},
                        std::size_t most_bins = most_timeline_bins);

/// Who may read the results of all the runs in `request.results`.
Readers readers_of_runs(const ReportRequest& request);

struct RankedGroups {
    std::vector<Group> groups;
    Standings standings;  ///< Empty for a single run.
};

/// Reads the runs in `request.results` and groups them. The first `detailed` groups get their details.
RankedGroups read_groups(const ReportRequest& request, std::size_t detailed, std::vector<std::string>& warnings);

}  // namespace fmsim::scenarios
