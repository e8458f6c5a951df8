// What `fmsim run` does, as a call. docs/network-library.md describes it.
#pragma once

#include <fmsim/scenarios/source.h>
#include <fmsim/sim/protocol.h>
#include <fmsim/sim/time.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace fmsim::fm {
class Job;
}

namespace fmsim::scenarios {

struct RunOptions {
    std::filesystem::path out = {};  ///< Empty for a new folder under results/.
    bool force = false;              ///< Replace the results or the checkpoint in `out`.
    /// The job whose ranks all make this call, or null for this process alone.
    fm::Job* job = nullptr;
    sim::Protocol protocol = sim::Protocol::automatic;
};

struct RunResult {
    std::filesystem::path folder;  ///< Empty but on rank 0.
    std::uint64_t digest = 0;
    sim::Time simulated{};
    /// Those of summary.json, and any about a checkpoint or a report that could not be written. On every rank.
    std::vector<std::string> warnings = {};
};

/// Runs a scenario and writes its results folder. Throws std::runtime_error, with the message that the command gives,
/// where that would exit with an error: also after it has written the results of a run that failed.
RunResult run_scenario(const Source& source, const RunOptions& options = {});

}  // namespace fmsim::scenarios
