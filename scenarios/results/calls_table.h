#pragma once

#include <filesystem>
#include <optional>

#include "models/job_shares.h"
#include "scenarios/load/scenario.h"
#include "scenarios/results/job_figures.h"
#include "scenarios/results/table_file.h"

namespace fmsim::scenarios {

/// Writes calls.csv, and works out the response times.
class CallsTable {
public:
    /// `end` is the time that the run reached.
    CallsTable(const std::filesystem::path& folder, const Scenario& scenario, sim::Time end);

    void begin_entry(const std::string& name);
    void add(const models::Call& call, const models::SpanShare& sum);
    CallFigures close();

private:
    void end_entry();

    const std::filesystem::path folder_;
    const Scenario& scenario_;
    const sim::Time end_;
    TableFile table_;
    FigureCounter of_all_;
    std::optional<FigureCounter> of_entry_;
    CallFigures figures_;
};

}  // namespace fmsim::scenarios
