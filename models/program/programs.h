#pragma once

#include <memory>
#include <span>
#include <vector>

#include "models/connection/flow_table.h"
#include "models/core/configured.h"

namespace fmsim::models {

/// Runs the programs on this rank's hosts. It starts planned messages at their time or when their trigger fires, and
/// passes the news of a message's end to the triggers that wait for it, and to its program's hooks.
class Programs {
public:
    /// `embedded` is a host program's, if one drives the network. It runs on every node, and keeps its own state.
    Programs(RankContext& rank, FlowTable& flows, const Registry& registry, RunningProgram* embedded);
    ~Programs();

    /// For a run that begins at time 0. Each node has one event for its next start, however many flows it has.
    void schedule_first_starts();

    /// Calls `start` with each flow that a `flows_due` event is for.
    template <class Start>
    void on_flows_due(const Event& event, Start start) {
        const std::span<const FlowId> own = flows_from(rank_.here);
        std::size_t next = event.sequence;
        for (; next < own.size() && rank_.spec.flows[own[next]].start == event.time; ++next) start(own[next]);
        schedule_from(next);
    }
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
    void save(Archive& archive);
    void load(Archive& archive);
    bool expects(const Event& saved) const;

private:
    class Running;
    using Hook = void (RunningProgram::*)(void*, const Message&, ProgramContext&);

    std::span<const FlowId> flows_from(NodeId node) const {
        return {timed_.data() + first_timed_[node], timed_.data() + first_timed_[node + 1]};
    }
    void schedule_from(std::size_t position);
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
    /// The flows that start at their time: by source, then by start.
    std::vector<FlowId> timed_;
    std::vector<std::uint32_t> first_timed_;
    /// By trigger, and by flow.
    std::vector<FlowId> triggered_;
    std::vector<Dependency> dependencies_;
    std::vector<std::uint32_t> dependencies_met_;
    std::uint64_t completed_ = 0;
};

}  // namespace fmsim::models
