#pragma once

#include <memory>
#include <span>
#include <vector>

#include "models/routing/route_table.h"
#include "models/routing/rows.h"

namespace fmsim::models {

/// Finds the shortest paths to the rows of a block, and writes their next hops into a table.
///
/// At a neighbour that the columns of a row share, the entry is `indirect`, with its position among those neighbours.
class Search {
public:
    /// The arguments must outlive the search. One that is `repairable` keeps every distance.
    static std::unique_ptr<Search> make(const TransitGraph& graph, const Rows& rows, const std::vector<Cost>& costs,
                                        bool repairable);
    /// What one of those keeps.
    static std::uint64_t repairable_bytes(const TransitGraph& graph, const Rows& rows, const std::vector<Cost>& costs);
    virtual ~Search() = default;

    /// Fills block `into` of `table`.
    virtual void fill(std::uint32_t block, RouteTable& table, std::uint32_t into) = 0;
    /// Makes a filled block what fill would give after `changes` to the graph, and visits only the columns that they
    /// affect. Returns the steps that it took: arcs and columns visited.
    virtual std::size_t repair(std::uint32_t block, std::span<const TransitGraph::Change> changes,
                               RouteTable& table) = 0;
};

}  // namespace fmsim::models
