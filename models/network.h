#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <vector>

#include "models/flow_shares.h"
#include "models/readings.h"
#include "models/results.h"
#include "models/saved_states.h"
#include "models/spec.h"
#include "sim/team.h"

namespace fmsim::models {

class Collector;
class Observer;
class Registry;
class RunningProgram;

/// The model cannot go on. Thrown on every rank alike, and Network::collect still gives what was measured.
class RunFailure : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Each port is paused by the switch that the next one leaves.
class PauseDeadlock : public RunFailure {
public:
    explicit PauseDeadlock(std::vector<PortId> ports) : RunFailure("pause deadlock"), cycle(std::move(ports)) {}
    std::vector<PortId> cycle;
};

/// Whether nodes may move between ranks while the run goes on.
enum class Balance { automatic, off };

struct NetworkOptions {
    sim::Protocol protocol = sim::Protocol::automatic;
    /// Each node's rank, the same on every rank. Empty: rank 0 partitions.
    std::vector<std::int32_t> owners;
    Balance balance = Balance::off;
    /// Of the same spec, to continue from.
    SavedStates saved;
    /// For a spec of Driver::transfers: the hooks that hear of transfers and timers. They get no state.
    RunningProgram* application = nullptr;
    /// Whether a rank runs its events in time order, as hooks need that share state between nodes.
    bool in_time_order = false;
    /// Asked during the searches for routes. If it holds on any rank, the constructor leaves the rest of them to
    /// advance.
    std::function<bool()> wants_stop = [] { return false; };
    /// Only for a run on one rank, from its start.
    Observer* observer = nullptr;
};

/// One rank's part of a running network. The constructor, advance, move_nodes, collect and collector are called by all
/// ranks together.
class Network {
public:
    /// `spec`, `registry` and `team` must outlive the network.
    Network(const NetworkSpec& spec, const Registry& registry, sim::Team& team, const NetworkOptions& options = {});
    ~Network();

    /// Runs for a bounded while (about 50 ms of wall-clock time), and no event at or after `limit`. Returns false when
    /// the run is over: its duration is reached or, without one, no traffic is pending. The same on every rank.
    bool advance(Time limit = sim::never);
    /// Every event before this time has run, on every rank.
    Time now() const;

    /// This rank's samples and captures since the last call: all that are earlier than those of any later call.
    /// Without a duration, samples may go past Totals::simulated, and the caller cuts them there.
    Observations take_observations();
    /// This rank's state at now(), free of the partition. Observations must have been taken.
    sim::Bytes save();
    /// The outcome up to now(): whole on rank 0, and only the totals elsewhere. Requires that no shares were taken.
    Results collect();

    /// Moves nodes to these ranks, between calls of advance, which changes no outcome. Nodes that a link of zero delay
    /// joins must stay together, and no timer of an application may be pending.
    void move_nodes(std::vector<std::int32_t> owners);

    /// These two give the same in pieces. What is taken leaves this rank's memory, and so its saved states too.
    FlowShares take_finished();
    Collector collector();

    /// Starts a transfer at the time of the running callback, or at now() between calls of advance, after the network's
    /// own events of that time. Requires Driver::transfers, and that this rank owns `from`. Returns Message::number.
    std::uint32_t start_transfer(NodeId from, NodeId to, std::uint64_t bytes, std::uint64_t tag);
    void set_timer(NodeId node, Time at, std::uint64_t tag);
    /// Of every delivery and drop so far. All ranks call it together.
    std::uint64_t digest();
    /// This rank's next event, or `never`. The least of all ranks' does not depend on the partition.
    Time next_event();

    // These four let a driver act at the very time of a callback, on any rank.
    /// The least of all ranks' results is a `limit` that lets a callback run only in the last picosecond before it.
    Time limit_for_callbacks(Listening listening);
    /// As advance. If it reaches `limit`, reopen_instant may follow.
    bool advance_openly(Time limit);
    /// Takes now() back by a picosecond, if it can. The events of that time have run, and transfers can follow them.
    void reopen_instant();
    /// Runs what was added to an instant that is open, on this rank alone. reopen_instant may follow.
    void close_instant();

    // For Driver::steering, on one rank.
    /// After the driver has added to the spec, for the time now().
    void follow_spec();
    PortState read_port(PortId port);
    /// Adds what take_finished has not given.
    void read_flow(FlowId flow, FlowState& state);

    const std::vector<std::int32_t>& owners() const;
    /// How often a node has changed its rank. The same on every rank.
    std::uint64_t nodes_moved() const;
    sim::Protocol protocol() const;
    /// The events that this rank has run, and the flows of the spec whose last byte has arrived here.
    std::uint64_t events() const;
    std::uint64_t flows_completed() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace fmsim::models
