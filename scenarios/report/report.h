// report.html and fct.csv.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "scenarios/report/comparison.h"

namespace fmsim::scenarios {

/// The page of a run that has just ended.
class RunReport {
public:
    RunReport(const std::string& name, FlowReport flows, LinkReport links);

    /// Once, when the folder has the run's series and summary too.
    void write(const std::filesystem::path& folder);

private:
    Group run_;
    LinkReport links_;
};

struct ReportRequest {
    std::vector<std::filesystem::path> results;  ///< Results folders and sweeps; at least one.
    FlowSelection selection;
    /// By default the one folder in `results`, or for several a new folder under `results/`.
    std::filesystem::path out;
    std::vector<std::string> series;  ///< As SeriesChoice::first.
    /// Those of `results` that stand in for stopped runs, and are gone afterwards.
    std::vector<std::filesystem::path> temporary = {};
};

struct ReportFiles {
    std::filesystem::path page;
    std::filesystem::path table;
    std::vector<std::string> warnings;
};

/// Replaces an earlier report.html and fct.csv, and nothing else. Throws InputError.
ReportFiles write_report(const ReportRequest& request);

}  // namespace fmsim::scenarios
