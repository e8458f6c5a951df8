// The runs of a sweep.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "scenarios/load/file_snapshot.h"
#include "scenarios/results/experiment.h"
#include "scenarios/run/sources.h"

namespace fmsim::scenarios {

inline constexpr std::size_t max_sweep_runs = 100'000;

struct SweepRun {
    /// `outdated`: its folder has results, but of another scenario, release or plugin than the sweep has now.
    enum class Status { pending, done, failed, stopped, outdated };

    std::vector<Override> overrides;  ///< A value for each varied key, in their order, and last the seed if it varies.
    std::string folder;               ///< Depends on the overrides alone, so a sweep may grow.
    Status status = Status::pending;
    StoredSummary summary;  ///< Of a run that has ended. One that failed has an `error`, and may have nothing else.
    bool requested = true;  ///< False for a run that only an earlier command asked for.

    /// Equal for runs that differ only in the seed.
    std::string setting() const;
    /// The one that the sweep gave it or, failing that, the summary's.
    std::string seed() const;
};

/// What a sweep runs: a scenario and its input files as they were when the sweep began, and one build.
class SweepInput {
public:
    explicit SweepInput(Source source);

    const Source& source() const { return source_; }
    const Build& build() const { return build_; }
    FileSnapshot& files() { return files_; }

    /// Every combination of the `KEY=A,B,C` in `varied` and of `seeds`, such as "1..5" or "1,4,9", which may be empty.
    /// `variant` without values means each of the scenario's variants. Reads all the files that they need.
    /// Throws InputError, also if no combination is a valid scenario.
    std::vector<SweepRun> plan(const std::vector<std::string>& varied, const std::string& seeds);

    /// Sets a run's status and summary to what its folder, within `sweep`, holds.
    void look_up(SweepRun& run, const std::filesystem::path& sweep);
    /// The seed that a run has, whether or not the sweep varies it. Empty if its scenario is not valid.
    std::string seed_of(const SweepRun& run);
    /// Who may read all the files so far.
    const Readers& readers() const { return readers_; }

private:
    /// Nothing if the scenario is not valid with this run's setting.
    const std::optional<Experiment>& experiment(const SweepRun& run);

    Source source_;
    Build build_;
    FileSnapshot files_;
    std::map<std::string, std::optional<Experiment>> experiments_;  ///< By setting.
    std::optional<InputError> first_refusal_;
    Readers readers_{std::filesystem::perms::all, std::filesystem::perms::all};
};

}  // namespace fmsim::scenarios
