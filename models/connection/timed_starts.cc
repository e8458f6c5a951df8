#include "models/connection/timed_starts.h"

#include <algorithm>

namespace fmsim::models {
namespace {

/// Each batch cuts a step of the kernel short, and its records should stay in the cache until they are used.
constexpr std::size_t batch_flows = 2048;

}  // namespace

TimedStarts::TimedStarts(RankContext& rank, FlowTable& flows)
    : rank_(rank),
      flows_(flows),
      by_start_(rank.spec.flows, rank.now(), rank.spec.listed().flows),
      nodes_(rank.spec.nodes.size()) {}

void TimedStarts::read_batch() {
    batch_.clear();
    // Flows of one time are never parted, as one event starts them.
    for (Time last = horizon(); horizon() != sim::never && (horizon() == last || batch_.size() < batch_flows);) {
        const NumberedFlow flow = by_start_.pop();
        last = flow.spec.start;
        // Those that start at once do so before any node can move.
        if (last > rank_.kernel.reached()) batch_.push_back(flow);
        flows_.expect(flow);
        if (rank_.owns(flow.spec.from)) push(flow);
    }
}

void TimedStarts::push(const NumberedFlow& flow) {
    Waiting& node = nodes_[flow.spec.from];
    const std::uint32_t added = starts_.take();
    starts_[added] = {flow.spec.start, flow.id, added};
    if (node.last) {
        std::swap(starts_[added].next, starts_[node.last].next);
    } else {
        Event event = due_;
        event.time = flow.spec.start;
        event.target = event.sender = flow.spec.from;
        event.count = node.count;
        rank_.kernel.accept(event);
    }
    node.last = added;
}

FlowId TimedStarts::pop(Waiting& node) {
    const std::uint32_t first = starts_[node.last].next;
    starts_[node.last].next = starts_[first].next;
    if (first == node.last) node.last = 0;
    starts_.give_back(first);
    return starts_[first].flow;
}

void TimedStarts::save(const NodeArchives& archives) {
    for (NodeId node : archives.nodes()) {
        if (nodes_[node].count == 0) continue;
        archives.group(node, "next_start", [&](Archive& archive) {
            archive("node", node);
            archive("count", nodes_[node].count);
        });
    }
}

void TimedStarts::load(Archive& archive) {
    archive.each("next_start", [&] {
        NodeId node = none;
        archive("node", node);
        if (rank_.owns_saved(node)) archive("count", nodes_[node].count);
    });
}

void TimedStarts::release(std::span<const NodeId> nodes) {
    for (const NodeId node : nodes) {
        while (nodes_[node].last) pop(nodes_[node]);
        nodes_[node] = {};
    }
}

void TimedStarts::adopt(std::span<const NodeId> nodes) {
    for (const NumberedFlow& flow : batch_) {
        if (flow.spec.start < rank_.now()) continue;
        flows_.expect(flow);
        if (std::ranges::binary_search(nodes, flow.spec.from)) push(flow);
    }
}

}  // namespace fmsim::models
