#include "models/routing/rows.h"

#include <algorithm>
#include <map>
#include <utility>

namespace fmsim::models {
namespace {

using Arc = TransitGraph::Arc;

/// With fewer tiles than this for each flow, the flows' ways cross most of them.
constexpr std::size_t least_tiles_per_flow = 8;

std::vector<bool> columns_to_reach(const Topology& topology, const TransitGraph& graph,
                                   const std::vector<bool>& wanted) {
    std::vector<bool> to_reach(graph.columns());
    for (NodeId node = 0; node < topology.nodes(); ++node) {
        const std::uint32_t column = wanted[node] ? graph.column_near(topology, node) : none;
        if (column == none) continue;
        to_reach[column] = true;
        if (graph.column_of(node) == none || !topology.spec().links_may_change()) continue;
        // Failures may leave the node with a host as its anchor.
        for (const Arc& arc : graph.arcs(column)) {
            if (!graph.forwards(arc.to)) to_reach[arc.to] = true;
        }
    }
    return to_reach;
}

std::vector<std::uint32_t> neighbours_of(const TransitGraph& graph, std::uint32_t column) {
    std::vector<std::uint32_t> neighbours;
    for (const Arc& arc : graph.arcs(column)) neighbours.push_back(arc.to);
    std::ranges::sort(neighbours);
    neighbours.erase(std::unique(neighbours.begin(), neighbours.end()), neighbours.end());
    return neighbours;
}

}  // namespace

Rows::Rows(const Topology& topology, const TransitGraph& graph, const Destinations& destinations,
           const std::vector<Cost>& costs, const std::vector<bool>& varying) {
    const std::vector<bool> to_reach = columns_to_reach(topology, graph, destinations.wanted);
    std::map<std::pair<Cost, std::vector<std::uint32_t>>, std::size_t> alike;
    for (std::uint32_t column = 0; column < graph.columns(); ++column) {
        if (!to_reach[column]) continue;
        const auto arcs = graph.arcs(column);
        // Only where all of a node's links cost the same is each neighbour's direct link sure to be its best way.
        const auto stays_like_first = [&](const Arc& arc) {
            const LinkId link = topology.edges(graph.node_of(column))[arc.port_number].port / 2;
            return arc.is_up() && (varying.empty() || !varying[link]) && costs[arc.profile] == costs[arcs[0].profile] &&
                   costs[arc.profile_back] == costs[arcs[0].profile_back];
        };
        if (!arcs.empty() && std::ranges::all_of(arcs, stays_like_first)) {
            const auto [known, is_new] =
                alike.try_emplace({costs[arcs[0].profile_back], neighbours_of(graph, column)}, rows_.size());
            if (!is_new) {
                Row& row = rows_[known->second];
                row.columns.push_back(column);
                row.shared_neighbours = known->first.second;
                continue;
            }
        }
        rows_.push_back({{column}});
    }
    if (blocks() > 1) order_by_nearness(graph);
    const NetworkSpec& spec = topology.spec();
    // A change of routes leaves packets off the ways from their sources.
    if (destinations.of_flows_only && varying.empty() &&
        spec.flows.size() * least_tiles_per_flow <= std::size_t{blocks()} * graph.columns())
        find_sources(topology, graph);
}

std::vector<std::uint32_t> Rows::rows_by_column(const TransitGraph& graph) const {
    std::vector<std::uint32_t> row_of(graph.columns(), none);
    for (std::uint32_t row = 0; row < rows_.size(); ++row) {
        for (const std::uint32_t column : rows_[row].columns) row_of[column] = row;
    }
    return row_of;
}

/// The nearer the rows of a block, the more their searches and their entries have in common. Each block takes the
/// first row that is left, and what a short search from there meets.
void Rows::order_by_nearness(const TransitGraph& graph) {
    const std::size_t most_steps = 4 * graph.size() / blocks();
    const std::vector<std::uint32_t> row_of = rows_by_column(graph);
    std::vector<std::uint32_t> met_from(graph.columns(), none), met;
    std::vector<bool> is_placed(rows_.size());
    std::vector<Row> ordered;
    for (std::uint32_t first = 0; first < rows_.size(); ++first) {
        if (is_placed[first]) continue;
        met.assign(1, rows_[first].columns[0]);
        for (std::size_t next = 0, steps = 0; next < met.size(); ++next) {
            if (const std::uint32_t row = row_of[met[next]]; row != none && !is_placed[row]) {
                is_placed[row] = true;
                ordered.push_back(std::move(rows_[row]));
                if (ordered.size() % lanes_per_block == 0) break;
            }
            for (const Arc& arc : graph.arcs(met[next])) {
                if (++steps > most_steps) break;
                if (std::exchange(met_from[arc.to], first) != first) met.push_back(arc.to);
            }
        }
    }
    rows_ = std::move(ordered);
}

void Rows::find_sources(const Topology& topology, const TransitGraph& graph) {
    const std::vector<std::uint32_t> row_of = rows_by_column(graph);
    for (const FlowSpec& flow : topology.spec().flows) {
        const std::uint32_t from = graph.column_near(topology, flow.from), to = graph.column_near(topology, flow.to);
        if (from == none || to == none) continue;
        if (row_of[to] != none) rows_[row_of[to]].sources.push_back(from);
        if (row_of[from] != none) rows_[row_of[from]].sources.push_back(to);
    }
    knows_sources_ = true;
}

}  // namespace fmsim::models
