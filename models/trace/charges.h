#pragma once

#include <map>
#include <memory>
#include <vector>

#include "models/trace/flow_keys.h"

namespace fmsim::models {

/// Where a packet waited, and for whom.
struct Charge {
    PortId port;
    /// Its number in PauseOrigins, or `none` for a wait behind the flow's packets.
    std::uint32_t pause_chain;
    FlowKey flow;
    friend auto operator<=>(const Charge&, const Charge&) = default;
};

/// Sums of time by Charge that are copied in constant time: each packet in flight has its own, and they can list
/// thousands of flows. Copies share their past, as branches of a tree. Stretches of the tree without a fork are merged
/// now and then, so its size follows the number of copies that are alive, and not of those ever made.
class ChargeTree {
    struct Node;

public:
    using Sums = std::map<Charge, Time>;
    /// Null for no time at all.
    using Branch = std::shared_ptr<Node>;

    void add(Branch& branch, const Charge& charge, Time time);
    static Sums sums_of(const Branch& branch);
    /// The memory that it takes, in nodes.
    std::size_t size() const { return nodes_.size(); }

private:
    static constexpr std::size_t first_merge_at = 4096;

    void merge();

    std::vector<std::weak_ptr<Node>> nodes_;
    std::size_t merge_at_ = first_merge_at;
};

}  // namespace fmsim::models
