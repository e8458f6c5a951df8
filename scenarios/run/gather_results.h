// From the end of a run to its tables. Results pass through rank 0 in order, and no rank holds them all.
#pragma once

#include <optional>

#include "models/network.h"
#include "scenarios/report/report.h"
#include "scenarios/run/output.h"

namespace fmsim::scenarios {

/// What is left of the results once they are in the tables. Only rank 0 has more than the totals.
struct Findings {
    models::Totals totals;
    FlowFigures flows;
    JobFigures jobs;
    std::vector<models::CounterResult> counters;
    std::vector<std::string> warnings_of_unfinished;
    std::string hung_job;
    std::optional<RunReport> report;
};

/// All ranks call these together. `output` is null but on rank 0.
/// This one moves what `packer` has to the spool.
void spool_shares(SharePacker& packer, sim::Team& team, RunOutput* output);
/// This one stages the tables. `packer` has the shares that are not yet in the spool.
Findings gather_results(models::Network& network, SharePacker& packer, const Scenario& scenario, sim::Team& team,
                        RunOutput* output);

struct Publication {
    std::chrono::steady_clock::time_point started;
    Warn warn;
    bool throwaway = false;  ///< As in RunPlan.
};

/// On rank 0: adds the findings to `summary`, and puts the results in place.
void publish_results(Findings& findings, Summary& summary, const Scenario& scenario, const models::Registry& registry,
                     RunOutput& output, const Publication& publication);

}  // namespace fmsim::scenarios
