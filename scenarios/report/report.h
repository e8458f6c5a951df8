// report.html and fct.csv.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "models/results.h"
#include "scenarios/load/scenario.h"
#include "scenarios/report/comparison.h"

namespace fmsim::scenarios {

/// The page of a run that has just ended. It keeps only what it shows, so `results` need not outlive it.
class RunReport {
public:
    RunReport(std::filesystem::path folder, const Scenario& scenario, const models::Results& results);

    /// Once, when the folder has the run's series and summary too.
    void write();

private:
    std::filesystem::path folder_;
    Group run_;
    LinkReport links_;
};

struct ReportRequest {
    std::vector<std::filesystem::path> results;  ///< Results folders and sweeps; at least one.
    FlowSelection selection;
    /// By default the one folder in `results`, or for several a new folder under `results/`.
    std::filesystem::path out;
};

struct ReportFiles {
    std::filesystem::path page;
    std::filesystem::path table;
    std::vector<std::string> warnings;
};

/// Replaces an earlier report.html and fct.csv, and nothing else. Throws InputError.
ReportFiles write_report(const ReportRequest& request);

}  // namespace fmsim::scenarios
