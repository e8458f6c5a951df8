// summary.json.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "models/results.h"
#include "scenarios/load/scenario.h"
#include "scenarios/results/completions.h"
#include "scenarios/results/job_figures.h"
#include "scenarios/results/provenance.h"
#include "scenarios/results/run_facts.h"
#include "scenarios/text/input_error.h"

namespace fmsim::scenarios {

/// Of the results folder as a whole. Adding a file, a key or a last column does not raise it. In 1, the digest
/// hashed the fields of TCP and RoCE.
inline constexpr int results_format = 2;

struct Summary {
    models::Totals totals;
    FlowFigures flows;
    JobFigures jobs;
    std::vector<models::CounterResult> counters;
    /// Those of loading the scenario, and then those that follow from the results. The same on any ranks.
    std::vector<std::string> warnings;
    std::string error;               ///< Why the run counts as failed, though it has results. Empty if it does not.
    bool partial = false;            ///< The run did not reach its end, and where it got to may depend on the ranks.
    std::vector<std::string> files;  ///< What else the run wrote but the report, relative to the folder.
    Provenance provenance;
    RunFacts run;                            ///< Since the last resume. Without ranks for a run that stands stopped.
    std::vector<std::string> earlier_parts;  ///< What part_json gave at each checkpoint that the run was resumed from.
};

/// How a run went up to a checkpoint at the simulated time `end`, as JSON.
std::string part_json(const Scenario& scenario, const RunFacts& run, sim::Time end);

std::string digest_text(std::uint64_t digest);

void write_summary(const std::filesystem::path& path, const Scenario& scenario, const Summary& summary);

/// A summary of this or an earlier version.
struct StoredSummary {
    /// Keys with their values as text, in the file's order. A null is empty.
    using Figures = std::vector<std::pair<std::string, std::string>>;

    int format = 0;
    Provenance provenance;
    Figures outcome;  ///< The single values outside `run` that have no member here.
    Figures run;
    std::vector<std::string> warnings;
    std::string error;
    bool partial = false;
    std::vector<std::string> files;
    Figures series_bytes;  ///< By file. Earlier releases did not note them.
};

class NotASummary : public InputError {
public:
    using InputError::InputError;
};

/// Throws NotASummary, or another InputError if the file cannot be read or is of a later format.
StoredSummary read_summary(const std::filesystem::path& path);

/// Empty where there is no such key.
std::string figure(const StoredSummary::Figures& figures, std::string_view key);

}  // namespace fmsim::scenarios
