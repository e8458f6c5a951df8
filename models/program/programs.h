#pragma once

#include <memory>
#include <span>
#include <vector>

#include "models/connection/flow_table.h"
#include "models/core/configured.h"

namespace fmsim::models {

/// Runs the programs on this rank's hosts. It starts planned messages when their trigger fires, and
/// passes the news of a message's end to the triggers that wait for it, and to its program's hooks.
class Programs {
public:
    /// `embedded` is a host program's, if one drives the network. It runs on every node, and keeps its own state.
    Programs(RankContext& rank, FlowTable& flows, const Registry& registry, RunningProgram* embedded);
    ~Programs();

    /// For a run that begins at time 0.
    void begin();

    /// For `program_start` and `program_timer`.
    void on_timer(const Event& event);

    /// A program may send messages in these three, so references into the FlowTable do not outlast them.
    void on_received(FlowIndex flow);
    void on_acknowledged(FlowIndex flow);
    void on_gave_up(FlowIndex flow);

    /// What the embedded program does, at the node that is acting. The first returns Message::number.
    std::uint32_t send_embedded(NodeId to, std::uint64_t bytes, std::uint32_t transport, std::uint64_t tag);
    void set_embedded_timer(Time at, std::uint64_t tag);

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
    std::uint32_t send(std::uint32_t program, NodeId to, std::uint64_t bytes, std::uint32_t transport,
                       std::uint64_t tag);
    void set_timer(std::uint32_t program, Time at, std::uint64_t tag);
    void meet_dependencies(FlowId flow, Completion when);
    void tell(FlowIndex flow, Hook hook);

    RankContext& rank_;
    FlowTable& flows_;
    /// Those of the spec, and then the embedded one.
    std::vector<std::unique_ptr<Running>> running_;
    /// By trigger, and by flow. Of all nodes, as any may come to this rank.
    std::vector<FlowId> triggered_;
    std::vector<Dependency> dependencies_;
    std::vector<std::uint32_t> dependencies_met_;
    std::uint64_t completed_ = 0;
};

}  // namespace fmsim::models
