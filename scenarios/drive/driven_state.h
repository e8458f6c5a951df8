// What the files that implement DrivenRun share.
#pragma once

#include <unordered_map>

#include "scenarios/drive/callbacks.h"
#include "scenarios/drive/driven_run.h"
#include "scenarios/drive/driven_scenario.h"
#include "scenarios/drive/gathered.h"
#include "scenarios/run/runner.h"

namespace fmsim::scenarios {

class DrivenRun::State {
public:
    struct StartedTransfer {
        models::TimedMessage message;
        std::uint64_t number;
        std::uint64_t tag;
    };

    State(const DrivenRun& run, const Source& source, const std::optional<std::string>& text, sim::Team& ranks,
          fm::Job* own_job, DrivenOptions chosen);
    State(const DrivenRun& run, State& original, sim::Team& own_team, DrivenOptions chosen);

    /// For any call but those of a callback.
    models::Network& idle() {
        if (callbacks.time() && ended.empty()) throw std::logic_error("a callback cannot run or read the network");
        return usable();
    }
    models::Network& usable() {
        if (!ended.empty()) throw std::logic_error(ended);
        return *network;
    }
    models::Network& steered() {
        if (!scenario.spec.is_steered()) throw std::logic_error("this run takes only transfers");
        return idle();
    }

    /// Calls `step`, which runs the network, and keeps what that has measured.
    auto run(auto step) {
        idle();
        try {
            const auto outcome = step();
            keep_measurements();
            return outcome;
        } catch (const models::RunFailure& error) {
            failure = describe(error, scenario);
            ended = "the run has failed: " + failure;
            keep_measurements();
            throw std::runtime_error(failure);
        } catch (...) {
            ended = "an earlier error has ended the run";
            throw;
        }
    }

    Step step_to_callback(Time last);
    NodeId checked(NodeId node) const;
    Outcome finish();

    const Clock::time_point started = Clock::now();
    const DrivenOptions options;
    sim::Team& team;
    fm::Job* const job;
    const std::shared_ptr<const Build> build;
    DrivenScenario driven;
    Scenario& scenario = driven.scenario();
    Callbacks callbacks;
    Gathered gathered;
    std::vector<StartedTransfer> transfers;
    /// With steering: what has left the network of each flow, and its hold.
    std::unordered_map<FlowId, models::FlowState> flow_states;
    std::unique_ptr<RunOutput> output;
    std::optional<models::Network> network;
    Clock::duration setup{};
    /// Why the run takes no more calls, if it does not.
    std::string ended;
    /// Of a run that has failed, and can still get its results.
    std::string failure;

private:
    bool leads() const { return team.rank() == 0; }
    void begin(models::SavedStates saved);
    void keep_measurements();
    void note_ends(const models::FlowShares& shares);
    /// Gives them their rows, on rank 0.
    void gather_transfers();
};

}  // namespace fmsim::scenarios
