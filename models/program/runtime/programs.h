#pragma once

#include <memory>
#include <span>
#include <vector>

#include "models/connection/flow_table.h"
#include "models/core/configured.h"
#include "models/program/runtime/job_log.h"
#include "models/program/runtime/program_order.h"
#include "models/program/runtime/trigger_signals.h"
#include "models/stalls.h"

namespace fmsim::models {

/// Runs the programs on this rank's hosts. It starts planned messages when their trigger fires, and
/// passes the news of a message's end to the triggers that wait for it, and to its program's hooks.
class Programs {
public:
    /// `driver` hears of the transfers and of its timers at every node, and keeps its own state. It may be null.
    Programs(RankContext& rank, FlowTable& flows, PersistentConnections& persistent, TriggerSignals signals,
             const Registry& registry, RunningProgram* driver);
    ~Programs();

    JobLog log;

    /// Takes up the spec's programs and triggers, as far as `extent` goes.
    void extend_to(const Extent& extent);
    /// For a run that begins at time 0.
    void begin();
    /// Sets going the traffic that lies between the two.
    void begin_added(const Extent& before, const Extent& after);

    /// For `program_start`, `program_timer`, `message_completed` and `trigger_signal`.
    void on_timer(const Event& event);

    /// A program may send messages in these three, so references into the FlowTable do not outlast them.
    void on_received(FlowIndex flow);
    void on_acknowledged(FlowIndex flow);
    void on_gave_up(FlowIndex flow);
    void on_chunk(std::uint32_t program, const Arrival& arrival);
    /// The program hears of it in an event of its own, so that no hook runs within another.
    void signal_completion(std::uint32_t program, std::uint64_t number, NodeId sender, Time at);

    /// What the driver does, at the node that is acting. A transfer starts after the other events of the present time.
    /// Returns Message::number.
    std::uint32_t start_transfer(NodeId to, std::uint64_t bytes, std::uint64_t tag);
    void set_driver_timer(Time at, std::uint64_t tag) { set_timer(none, at, tag); }

    /// Of this rank's hosts.
    std::vector<Stall> stalls();
    std::uint64_t flows_completed() const { return completed_; }
    void save(const NodeArchives& archives);
    void load(Archive& archive);
    /// Reading adds to what is here.
    void archive_counts(Archive& archive);
    /// Forgets the nodes that have left this rank.
    void release();
    bool expects(const Event& saved) const;

private:
    class Running;
    using Hook = void (RunningProgram::*)(void*, const Message&, ProgramContext&);

    /// Makes a `flow_start` event at this node.
    void start_at(FlowIndex flow, Time time);
    void start_program(std::uint32_t program);
    void finish(std::uint32_t program);
    void begin_programs(std::uint32_t first, std::uint32_t end);
    /// In these two, `program` is `none` for the driver.
    FlowIndex add_message(std::uint32_t program, NodeId to, std::uint64_t bytes, std::uint32_t transport,
                          std::uint64_t tag);
    void set_timer(std::uint32_t program, Time at, std::uint64_t tag);
    void meet_dependencies(FlowId flow, Completion when);
    /// One of its dependencies is met, as far as the node that is acting knows.
    void signal(std::uint32_t trigger);
    void tell(FlowIndex flow, Hook hook);

    RankContext& rank_;
    FlowTable& flows_;
    PersistentConnections& persistent_;
    TriggerSignals signals_;
    const Registry& registry_;
    ProgramOrder order_;
    std::vector<std::unique_ptr<Running>> running_;
    std::unique_ptr<Running> driver_;
    Extent extent_;
    /// By trigger, and by flow. Of all nodes, as any may come to this rank.
    std::vector<FlowId> triggered_;
    std::vector<Dependency> dependencies_;
    std::vector<std::uint32_t> dependencies_met_;
    std::uint64_t completed_ = 0;
};

}  // namespace fmsim::models
