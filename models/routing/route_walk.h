#pragma once

#include "models/routing/choosers.h"
#include "models/routing/routes.h"

namespace fmsim::models {

/// Follows a flow's packets without sending any. A chooser that decides packet by packet is taken to hash.
class RouteWalk {
public:
    RouteWalk(const Topology& topology, const Routes& routes)
        : topology_(topology),
          routes_(routes),
          single_path_(topology.spec().routing.multipath.is_built_in(SinglePath::name)) {}

    /// Calls `visit` with each edge on the way, and returns whether the way arrives.
    template <class Visit>
    bool operator()(NodeId from, NodeId to, std::uint32_t flow, Visit visit) const {
        const std::uint64_t key = std::uint64_t{from} << 32 | flow;
        for (NodeId node = from; node != to;) {
            const auto hops = routes_.next_hops(node, to);
            if (hops.empty() || (node != from && !topology_.forwards(node))) return false;
            const std::uint32_t choice =
                single_path_ ? 0 : Ecmp::by_hash(hash_flow(topology_.spec().seed, node, key), hops.size());
            const Topology::Edge& edge = topology_.edges(node)[hops[choice]];
            visit(edge);
            node = edge.peer;
        }
        return true;
    }

    const Topology& topology() const { return topology_; }
    const Routes& routes() const { return routes_; }

private:
    const Topology& topology_;
    const Routes& routes_;
    bool single_path_;
};

}  // namespace fmsim::models
