#pragma once

#include <fmsim/sim/random.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "models/routing/destinations.h"
#include "models/routing/route_table.h"
#include "models/routing/topology.h"
#include "sim/huge_pages.h"
#include "sim/team.h"

namespace fmsim::models {

/// Shortest paths to the destinations in use, as sets of next hops.
///
/// A *stub* is a node with one neighbour over live links: it sends everything there, and is reached by way of that
/// *anchor*. Any other node is its own anchor and has a column in the table. Anchors with the same neighbours share a
/// row, which differs between them only at those neighbours; there it refers to the anchor's own list of last hops.
///
/// Searches and repairs come in pieces of some tens of milliseconds, so that a caller can look at signals in between.
/// The pieces are the same on every rank.
class Routes {
public:
    /// Routes over the links as they are in `topology`, which follow no change. Complete unless `wants_stop` holds.
    Routes(const Topology& topology, const Destinations& destinations, const std::function<bool()>& wants_stop = {});
    /// Routes that can follow the spec's changes. They lead nowhere until search_some has found them.
    static Routes unsearched(const Topology& topology, const Destinations& destinations);
    Routes(Routes&&) noexcept;
    Routes& operator=(Routes&&) noexcept;
    ~Routes();

    /// The node's own numbers of its ports towards `destination`, which is another node. Empty if there is no way.
    [[gnu::always_inline]] std::span<const std::uint32_t> next_hops(NodeId node, NodeId destination) const {
        std::uint32_t set = columns_[node];
        if (set & indirect) {
            set = stub_switches_.empty() || leads_on(node, destination) ? set ^ indirect : HopSets::empty;
        } else {
            // Written without branches, as a switch's packets go up and down at random.
            const Destination& to = destinations_[destination];
            const std::uint32_t entry = table_.at(set, to.row);
            const std::uint32_t is_last_hop = 0u - (entry >> 31);
            const std::uint32_t last_hop = last_hops_[(to.first_last_hop + (entry ^ indirect)) & is_last_hop];
            const std::uint32_t is_anchor = 0u - (node == to.anchor);
            set = (((entry & ~is_last_hop) | last_hop) & ~is_anchor) | (to.from_anchor & is_anchor);
        }
        return table_.sets[set];
    }

    void prefetch(NodeId destination) const { __builtin_prefetch(&destinations_[destination]); }

    /// Does a piece of the first searches, and returns whether they are complete. All ranks of the team call this, and
    /// share the work.
    bool search_some(sim::Team& team);

    /// Whether follow can take a change that was added to the spec after these routes were made.
    bool can_follow(const NetworkSpec& spec, const LinkChange& change) const;
    /// Takes note of one of the spec's changes, once the searches are complete. Repairs must follow.
    void follow(const LinkChange& change);
    /// Does a piece of the repairs, and returns whether the routes are now those of a fresh search.
    bool repair_some();
    /// Whether a change of this link can need repairs. That of a stub's link needs none.
    bool may_need_repairs(LinkId link) const;
    /// For how many changes the repairs take no more than a few pieces together, however much they alter. At least 1.
    std::size_t changes_repaired_soon() const;
    /// The arcs and columns that all repairs have visited.
    std::uint64_t repair_steps() const;

    /// What the table takes now.
    std::uint64_t bytes() const { return table_.bytes(); }
    struct Size {
        std::uint64_t searches;
        std::uint64_t bytes;
    };
    /// The most that the table of a run would take, with the distances for its repairs. Found without a search.
    static Size size_for(const Topology& topology, const Destinations& destinations);

private:
    struct Upkeep;

    /// In `columns_` it marks a stub's set, and in `table_` a position among an anchor's last hops.
    static constexpr std::uint32_t indirect = RouteTable::indirect;

    struct Destination {
        std::uint32_t row;
        NodeId anchor = none;
        std::uint32_t first_last_hop = 0;
        HopSets::Id from_anchor = HopSets::empty;
    };

    struct StubSwitch {
        NodeId anchor = none;
        bool anchor_leads_on = false;
    };

    explicit Routes(std::unique_ptr<Upkeep> upkeep);
    /// Whether a stub should hand its anchor a packet for `destination`. A host always does, as by a default route.
    bool leads_on(NodeId stub, NodeId destination) const;
    /// Sets what is kept by node, from the links that it and its anchor have now.
    void place(NodeId node);
    /// The cheapest live links from `from` to its neighbour `to`.
    HopSets::Id direct_set(NodeId from, NodeId to);
    void drop_unused_sets();

    sim::LargeVector<std::uint32_t> columns_;
    /// By node; empty if leads_on always holds. Where no link changes, a switch too may take the default route, as
    /// every flow then keeps the route that it was admitted with.
    std::vector<StubSwitch> stub_switches_;
    sim::LargeVector<Destination> destinations_;
    /// Has a row after the last one, which leads nowhere.
    RouteTable table_;
    std::vector<HopSets::Id> last_hops_{HopSets::empty};
    /// What searches and repairs need. Null when none can follow.
    std::unique_ptr<Upkeep> upkeep_;
};

/// See PathContext::flow_hash.
[[gnu::always_inline]] inline std::uint32_t hash_flow(std::uint64_t seed, NodeId node, std::uint64_t flow_key) {
    return static_cast<std::uint32_t>(sim::mix((seed * 0xd1b54a32d192ed03 + node) * 0x9e3779b97f4a7c15 + flow_key) >>
                                      32);
}

}  // namespace fmsim::models
