#pragma once

#include <array>
#include <vector>

#include "models/routing/routes.h"

namespace fmsim::models {

/// What all shortest paths between two nodes allow together, for a chooser that may send each packet another way.
class AllPaths {
public:
    /// Bytes without a link's overhead. The first size is that of a full packet.
    using Sizes = std::array<std::uint32_t, 3>;

    /// Links of which each packet must cross one.
    struct Cut {
        std::uint64_t links = 0;
        double full_packets_per_picosecond = 0;
    };

    struct Bounds {
        /// The least time that one packet of each size takes, in picoseconds.
        std::array<sim::Uint128, 3> latency;
        std::vector<Cut> cuts;
        bool is_one_path = true;
    };

    AllPaths(const Topology& topology, const Routes& routes) : topology_(topology), routes_(routes) {}

    /// Null where there is no way. The result lasts until the next call.
    const Bounds* between(NodeId from, NodeId to, const Sizes& sizes);

private:
    struct Reached {
        NodeId node;
        std::array<sim::Uint128, 3> after;
    };

    const Topology& topology_;
    const Routes& routes_;
    Bounds bounds_;
    /// The nodes where a packet can be after some number of hops, and after one more.
    std::vector<Reached> layer_, next_layer_;
    /// By node: its position in `next_layer_`, if it is there.
    std::vector<std::uint32_t> positions_;
};

}  // namespace fmsim::models
