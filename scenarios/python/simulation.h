#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "scenarios/drive/driven_run.h"

namespace fmsim::scenarios::python {

/// A steered run that any Python thread, signal handler or forked child may call at any time. Every call is made with
/// the GIL, which so guards the members. One that cannot be served throws std::logic_error.
class Simulation {
public:
    Simulation(const Source& source, const std::optional<std::string>& text, const std::string& out, bool force);
    /// A copy in its present state.
    Simulation(Simulation& original, const std::string& out, bool force);
    ~Simulation();

    /// Can be read during a run, and after the end.
    sim::Time now() const { return now_; }
    /// For a reading or an action, which keeps the GIL.
    DrivenRun& idle_run();

    /// Python's signal handlers run between rounds, and may throw. Returns false once the run is over.
    bool run_until(sim::Time end);
    /// Runs to the end unless `at_once`, and closes.
    DrivenRun::Outcome finish(bool at_once);
    /// Discards the run. One that another call is working on goes when that call has come to the end of its round.
    void close();

private:
    struct Engine;
    class Claim;

    bool run_rounds(DrivenRun& run, sim::Time end);

    std::unique_ptr<Engine> engine_;
    sim::Time now_{};
    const std::uint64_t fork_generation_;
    bool is_claimed_ = false;
    const char* ended_ = nullptr;  ///< "closed" or "finished".
};

/// What this thread's calls have warned of since it last asked.
std::vector<std::string> take_warnings();

}  // namespace fmsim::scenarios::python
