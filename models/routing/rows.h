#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/routing/destinations.h"
#include "models/routing/lanes.h"
#include "models/routing/link_costs.h"
#include "models/routing/transit_graph.h"

namespace fmsim::models {

/// Destinations that one search serves: a column, or several that have the same neighbours.
struct Row {
    /// The search is for the first. The way to another differs only at their neighbours.
    std::vector<std::uint32_t> columns;
    /// Sorted; empty if there is just one column.
    std::vector<std::uint32_t> shared_neighbours;
    /// The columns where packets for it set out, if Rows::knows_sources.
    std::vector<std::uint32_t> sources;
};

/// The rows that `destinations` need, in blocks of those that lie close together.
class Rows {
public:
    /// The ends of a link that is `varying` get rows of their own, so that no change splits a row.
    Rows(const Topology& topology, const TransitGraph& graph, const Destinations& destinations,
         const std::vector<Cost>& costs, const std::vector<bool>& varying);

    std::span<const Row> all() const { return rows_; }
    std::uint32_t blocks() const {
        return static_cast<std::uint32_t>((rows_.size() + lanes_per_block - 1) / lanes_per_block);
    }
    /// By lane. Only the last block may have fewer rows than lanes.
    std::span<const Row> block(std::uint32_t number) const {
        const std::span<const Row> rest = all().subspan(std::size_t{number} * lanes_per_block);
        return rest.first(std::min<std::size_t>(rest.size(), lanes_per_block));
    }
    /// If so, only the entries on the ways from each row's sources are ever looked up.
    bool knows_sources() const { return knows_sources_; }

private:
    std::vector<std::uint32_t> rows_by_column(const TransitGraph& graph) const;
    void order_by_nearness(const TransitGraph& graph);
    void find_sources(const Topology& topology, const TransitGraph& graph);

    std::vector<Row> rows_;
    bool knows_sources_ = false;
};

}  // namespace fmsim::models
