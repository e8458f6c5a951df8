#pragma once

#include <span>
#include <vector>

#include "models/connection/flow_table.h"

namespace fmsim::models {

/// Starts the flows that have a time and no trigger. It reads them from the spec a batch ahead of the kernel, so only
/// those about to start take memory. A node has one event for its next start, however many flows it has.
///
/// That event's place among the node's others must not depend on when its flow was read. So it has the count that the
/// node set aside at its previous start.
class TimedStarts {
public:
    TimedStarts(RankContext& rank, FlowTable& flows);

    /// The kernel must not go past this time before read_batch.
    Time horizon() const { return by_start_.next_start(); }
    /// Between the kernel's steps, once it has reached the horizon.
    void read_batch();

    /// Calls `start` with each flow that a `flows_due` event is for.
    void on_flows_due(const Event& event, auto start) {
        Waiting& node = nodes_[rank_.here];
        while (node.last && first_of(node).start == event.time) start(pop(node));
        node.count = rank_.take_count();
        if (node.last) rank_.kernel.send(due_, first_of(node).start, rank_.here, rank_.here, node.count);
        if (horizon() == sim::never) starts_.shrink();
    }

    void save(const NodeArchives& archives);
    void load(Archive& archive);
    /// For nodes that have left this rank, and for those that have come and been loaded, in order.
    void release(std::span<const NodeId> nodes);
    void adopt(std::span<const NodeId> nodes);

private:
    struct Start {
        Time start;
        FlowId flow;
        std::uint32_t next;
    };
    /// A node's flows that have been read, as a ring.
    struct Waiting {
        std::uint32_t last = 0;
        std::uint32_t count = 0;
    };

    static constexpr Event due_{.kind = static_cast<std::uint8_t>(Kind::flows_due)};

    const Start& first_of(const Waiting& node) const { return starts_[starts_[node.last].next]; }
    void push(const NumberedFlow& flow);
    FlowId pop(Waiting& node);

    RankContext& rank_;
    FlowTable& flows_;
    FlowsByStart by_start_;
    /// The last batch, with the flows of other ranks, whose nodes may yet move here.
    std::vector<NumberedFlow> batch_;
    sim::LargeVector<Waiting> nodes_;
    Pool<Start> starts_;
};

}  // namespace fmsim::models
