#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "scenarios/run/plan.h"
#include "scenarios/run/temporary_folder.h"

namespace fmsim::scenarios {

/// Throws InputError unless `results` holds a finished run.
StoredSummary summary_of_finished(const std::filesystem::path& results);
/// A folder may come from anyone, and a difference quotes the stored file, which must not be a link to one of ours.
std::filesystem::path stored_file(const std::filesystem::path& results, const std::string& name);
/// To follow a difference from stored results of another release or other plugins; else empty.
std::string why_it_may_differ(const StoredSummary& stored, const Provenance& now, const Scenario& scenario);

/// Runs a results folder's scenario again, into a temporary folder. The results folder is only read, and
/// nothing outside it.
class Replay {
public:
    /// Throws InputError unless `results` holds a finished run.
    explicit Replay(const std::filesystem::path& results);

    RunPlan plan(const Build& build) const;
    /// Once the plan has run and given `summary`: the first thing that differs, and what may explain it.
    std::optional<std::string> first_difference(const Scenario& scenario, const Summary& summary) const;

private:
    std::filesystem::path results_;
    StoredSummary stored_;
    TemporaryFolder again_;
};

}  // namespace fmsim::scenarios
