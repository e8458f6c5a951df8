// A scenario's network, driven by another program. docs/network-library.md describes it.
#pragma once

#include <fmsim/models/settings.h>
#include <fmsim/scenarios/run.h>
#include <fmsim/scenarios/source.h>
#include <fmsim/sim/protocol.h>
#include <fmsim/sim/time.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace fmsim::scenarios {

using models::NodeId;

struct Transfer {
    NodeId from = 0;
    NodeId to = 0;
    std::uint32_t number = 0;  ///< Counts the transfers that `from` has started, from 0.
    std::uint64_t bytes = 0;
    std::uint64_t tag = 0;  ///< The caller's own, carried to both ends.
};

struct NetworkOptions {
    /// It must outlive the network. Null for this process alone.
    fm::Job* job = nullptr;
    /// Those of the job's ranks that share the network, of which the first reads and writes the files. Empty for all.
    std::vector<int> ranks = {};
    sim::Protocol protocol = sim::Protocol::automatic;
    /// The folder that finish writes. Without one, the network keeps nothing for it.
    std::filesystem::path out = {};
    bool force = false;  ///< Replace the results or the checkpoint in `out`.
};

/// One rank's part of a network. A callback belongs to a node: it runs on the rank that owns the node, and may start
/// transfers and timers at that node only. A rank's callbacks come in time order. Whatever breaks a rule stated here
/// throws std::logic_error.
class Network {
public:
    using Callback = std::function<void(const Transfer&)>;

    /// With a job, which must outlive the network, all its ranks make this call and those that run together.
    /// Throws std::runtime_error, with file and line, for a mistake in the scenario.
    explicit Network(const Source& source, fm::Job* job = nullptr, sim::Protocol protocol = sim::Protocol::automatic);
    Network(const Source& source, const NetworkOptions& options);
    Network(Network&& other) noexcept;
    Network& operator=(Network&& other) noexcept;
    ~Network();

    /// What the command would warn of in the scenario. The same on every rank.
    const std::vector<std::string>& warnings() const;

    /// The nodes that only send and receive, or every node where the topology has none of those.
    std::vector<NodeId> hosts() const;
    NodeId node(std::string_view name) const;
    std::string_view name(NodeId node) const;
    bool owns(NodeId node) const;

    /// At `to`, when the last byte has arrived in order.
    void on_received(Callback callback);
    /// At `from`, when it learns of that.
    void on_acknowledged(Callback callback);
    /// At `from`, instead, after too many timeouts in a row. Unset, that is a std::runtime_error from the run.
    void on_gave_up(Callback callback);

    /// Starts sending at now(), by the scenario's default protocol, from a node that this rank owns.
    Transfer start_transfer(NodeId from, NodeId to, std::uint64_t bytes, std::uint64_t tag = 0);
    /// Calls `callback` at a node that this rank owns, at a time that is not before now().
    void set_timer(NodeId node, sim::Time at, std::function<void()> callback);

    /// The time of the running callback, or else the time that the network has run to.
    sim::Time now() const;
    /// The time of the next event on any rank, or sim::never if nothing is pending.
    sim::Time next_event();
    /// Runs every event before `end`, or before the scenario's duration if that is less.
    void run_until(sim::Time end);
    /// Runs until the scenario's duration or, without one, until no transfer or timer is pending on any rank.
    void run();
    /// As run_until, but it stops at the first time at which a callback runs on any rank, and then returns true. now()
    /// is that time, and all its callbacks have run.
    bool run_to_callback(sim::Time end = sim::never);
    /// A hash of every delivery and drop so far. All ranks call it together, between runs, and get the same.
    std::uint64_t digest();
    /// Runs to the end, and writes NetworkOptions::out as run_scenario would, with a row for each transfer.
    RunResult finish();

private:
    class State;
    std::unique_ptr<State> state_;
};

}  // namespace fmsim::scenarios
