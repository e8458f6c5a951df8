// A run that another program steps and acts on. scenarios::Network, `fmsim federate` and Python all use this.
#pragma once

#include <fmsim/scenarios/network.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "models/network.h"
#include "scenarios/results/summary.h"
#include "scenarios/run/sources.h"

namespace fmsim::scenarios {

struct DrivenOptions {
    /// `steering` needs a team of one.
    models::Driver driver = models::Driver::transfers;
    sim::Protocol protocol = sim::Protocol::automatic;
    models::Balance balance = models::Balance::automatic;
    /// The driver keeps state of its own by node: a rank's callbacks then come in time order, and nodes stay in place.
    bool has_state_at_nodes = false;
    /// Without this, what results would need is dropped as it arises, and finish cannot be called.
    bool keeps_results = true;
    /// Claimed at once. Where it is empty, finish makes a new folder under results/.
    std::filesystem::path out = {};
    bool force = false;
    /// Gets, on rank 0, the scenario's warnings as they arise, and what goes wrong with the report.
    Warn warn = [](const std::string&) {};
};

/// Mistakes in a scenario or an action are InputErrors, and a call that breaks a rule is a std::logic_error; neither
/// changes anything. Any other exception from a call that runs ends the run.
///
/// All ranks together make the constructor's call, and those of advance, advance_to_callback, next_event, digest and
/// finish.
class DrivenRun {
public:
    /// `team`, and `job` if it is not null, must outlive the run. Only rank 0 reads `source`. With `text`, that stands
    /// for the content of its file, which then gives only the default name and the folder of the inputs.
    DrivenRun(const Source& source, const std::optional<std::string>& text, sim::Team& team, fm::Job* job,
              const DrivenOptions& options);
    ~DrivenRun();

    /// With all that was added so far.
    const Scenario& scenario() const;
    /// Throws InputError, with the nearest name.
    NodeId node(std::string_view name) const;
    std::string_view name(NodeId node) const;
    bool owns(NodeId node) const;

    /// The time of the running callback, or else the time that the network has run to.
    sim::Time now() const;
    /// Runs for at most about 50 ms of wall-clock time, and no event at or after `end`. Returns false when the run is
    /// over: its duration is reached or, without one, nothing is pending.
    bool advance(sim::Time end);

    struct Step {
        bool goes_on;  ///< As advance returns it.
        /// A callback has run on some rank. now() is its time, and all events of that time have run.
        bool at_callback;
    };
    /// Runs for as long at most, up to the first time at which a callback runs. Events at `last` run too, and now()
    /// does not pass it: so actions at `last` can follow, and know of all callbacks up to their time.
    Step advance_to_callback(sim::Time last);
    /// `never` if nothing is pending.
    sim::Time next_event();
    std::uint64_t digest();

    // For Driver::transfers, as in scenarios::Network. Callbacks may be set only between runs.
    Network::Callback on_received, on_acknowledged, on_gave_up;
    Transfer start_transfer(NodeId from, NodeId to, std::uint64_t bytes, std::uint64_t tag);
    void set_timer(NodeId node, sim::Time at, std::function<void()> callback);

    // For Driver::steering. Actions take effect at now(), and their keys are given as JSON.
    /// A `set_link`, `link_down` or `link_up` of `events`, as in {"set_link": {"between": ["a", "b"], "rate":
    /// "1Gbps"}}.
    void change_links(std::string_view event);
    /// One item of `traffic`. Its `start` is now() by default, and its times count from the run's start. Returns the
    /// entry, with its flows' numbers.
    TrafficEntry add_traffic(std::string_view entry);
    /// From now on, the flow's congestion control cannot change what `hold` has. It replaces the flow's earlier hold.
    void hold_flow(models::FlowId flow, models::Hold hold);
    /// The directions from `from` to `to` of the links between them, in order.
    std::vector<models::PortId> ports_between(NodeId from, NodeId to) const;
    models::PortState read_port(models::PortId port);
    models::FlowState read_flow(models::FlowId flow);
    /// An independent copy, with its own folder. `team` is another team of one, so both can run at once.
    std::unique_ptr<DrivenRun> fork(sim::Team& team, const std::filesystem::path& out, bool force);

    /// Then it runs no further, but finish still gives what it had measured.
    bool has_failed_in_model() const;
    /// Makes now() the end of the run, as a duration would.
    void end_now();
    struct Outcome {
        std::filesystem::path folder;  ///< Empty but on rank 0.
        /// Whole on rank 0. The others have the totals, the warnings and the error.
        Summary summary;
    };
    /// Runs to the end, and writes the results folder. A run that has failed, now or earlier, gets the folder that
    /// `fmsim run` would give it, and Summary::error says why. Only scenario, node and now may follow.
    Outcome finish();

private:
    class State;
    DrivenRun(DrivenRun& original, sim::Team& team, const std::filesystem::path& out, bool force);

    std::unique_ptr<State> state_;
};

}  // namespace fmsim::scenarios
