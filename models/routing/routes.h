#pragma once

#include <fmsim/sim/random.h>

#include <cstdint>
#include <span>
#include <vector>

#include "models/routing/topology.h"
#include "sim/huge_pages.h"
#include "sim/team.h"

namespace fmsim::models {

/// Shortest paths to the destinations in use, as sets of next hops.
///
/// A *stub* is a node with one neighbour: it sends everything there, and is reached by way of that *anchor*. Any other
/// node is its own anchor and has a column in the table. Anchors with the same neighbours share a row, which differs
/// between them only at those neighbours; there it refers to the anchor's own list of last hops.
class Routes {
public:
    /// `wanted` tells for each node whether packets go to it. The ranks of a `team` all call this, and share the
    /// searches.
    Routes(const Topology& topology, const std::vector<bool>& wanted, sim::Team* team = nullptr);

    /// The node's own numbers of its ports towards `destination`, which is another node. Empty if there is no way.
    [[gnu::always_inline]] std::span<const std::uint32_t> next_hops(NodeId node, NodeId destination) const {
        std::uint32_t set = columns_[node];
        if (set & indirect) {
            set = stub_switches_.empty() || leads_on(node, destination) ? set ^ indirect : 0;
        } else {
            // Written without branches, as a switch's packets go up and down at random.
            const Destination& to = destinations_[destination];
            const std::uint32_t entry = table_[std::size_t{to.row} * width_ + set];
            const std::uint32_t is_last_hop = 0u - (entry >> 31);
            const std::uint32_t last_hop = last_hops_[(to.first_last_hop + (entry ^ indirect)) & is_last_hop];
            const std::uint32_t is_anchor = 0u - (node == to.anchor);
            set = (((entry & ~is_last_hop) | last_hop) & ~is_anchor) | (to.from_anchor & is_anchor);
        }
        return {&sets_[set + 1], sets_[set]};
    }

    void prefetch(NodeId destination) const { __builtin_prefetch(&destinations_[destination]); }

    struct Size {
        std::uint64_t searches;
        std::uint64_t bytes;
    };
    /// What the routes would take, found without a search.
    static Size size_for(const Topology& topology, const std::vector<bool>& wanted);

private:
    class Builder;

    /// In `columns_` it marks a stub's set, and in `table_` a position among an anchor's last hops.
    static constexpr std::uint32_t indirect = 0x80000000;

    struct Destination {
        std::uint32_t row = 0;
        NodeId anchor = none;
        std::uint32_t first_last_hop = 0;
        std::uint32_t from_anchor = 0;
    };

    Routes() = default;
    /// Whether a stub should hand its anchor a packet for `destination`. A host always does, as by a default route.
    bool leads_on(NodeId stub, NodeId destination) const;

    sim::LargeVector<std::uint32_t> columns_;
    struct StubSwitch {
        NodeId anchor = none;
        bool anchor_forwards = false;
    };
    /// By node. Empty where no link ever changes, as every flow then keeps the route that it was admitted with.
    std::vector<StubSwitch> stub_switches_;
    sim::LargeVector<Destination> destinations_;
    std::size_t width_ = 0;
    /// Row 0 leads nowhere.
    sim::LargeVector<std::uint32_t> table_;
    /// Entry 0 is the empty set.
    std::vector<std::uint32_t> last_hops_{0};
    /// Each set is its size and then its members, and is known by its position. The empty one is at 0.
    std::vector<std::uint32_t> sets_{0, 0};
};

/// Which nodes the flows of `spec` send to, acknowledgements included.
std::vector<bool> destinations_of(const NetworkSpec& spec);

/// See PathContext::flow_hash.
[[gnu::always_inline]] inline std::uint32_t hash_flow(std::uint64_t seed, NodeId node, std::uint64_t flow_key) {
    return static_cast<std::uint32_t>(sim::mix((seed * 0xd1b54a32d192ed03 + node) * 0x9e3779b97f4a7c15 + flow_key) >>
                                      32);
}

}  // namespace fmsim::models
