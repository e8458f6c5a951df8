#include "models/routing/search.h"

#include <algorithm>
#include <limits>
#include <queue>
#include <utility>

namespace fmsim::models {
namespace {

using Arc = TransitGraph::Arc;

/// Leaves room to add a cost.
template <class Distance>
constexpr auto unreached = static_cast<Distance>((std::uint64_t{1} << (std::numeric_limits<Distance>::digits - 1)) - 1);

/// Calls `use` with the narrowest type that holds every distance, as more of those fit in a vector and in the cache.
/// A double holds these whole numbers exactly, and compares faster than a 64-bit integer.
template <class Use>
auto with_distance_type(const TransitGraph& graph, const std::vector<Cost>& costs, Use use) {
    const sim::Uint128 longest = sim::Uint128{costs.empty() ? 0 : std::ranges::max(costs)} * (graph.columns() + 1);
    if (longest < unreached<std::int16_t>) return use(std::int16_t{});
    if (longest < unreached<std::int32_t>) return use(std::int32_t{});
    if (longest < static_cast<std::uint64_t>(unreached<double>)) return use(double{});
    return use(std::uint64_t{});
}

/// Columns, each with some lanes marked, in the order of their first marks.
class Marks {
public:
    explicit Marks(std::uint32_t columns) : lanes_(columns) {}

    void add(std::uint32_t column, LaneSet lanes) {
        if (!lanes) return;
        if (!lanes_[column]) columns_.push_back(column);
        lanes_[column] |= lanes;
    }
    /// Removes each column and passes it to `visit` with its lanes. That may add more.
    template <class Visit>
    void drain(Visit visit) {
        // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
        for (std::size_t next = 0; next < columns_.size(); ++next) visit(columns_[next], take(columns_[next]));
        columns_.clear();
    }
    void clear() {
        drain([](std::uint32_t, LaneSet) {});
    }
    LaneSet take(std::uint32_t column) { return std::exchange(lanes_[column], 0); }
    LaneSet of(std::uint32_t column) const { return lanes_[column]; }

private:
    std::vector<LaneSet> lanes_;
    std::vector<std::uint32_t> columns_;
};

/// Dijkstra's search, backwards from the destinations, in all lanes at once. A repair is that of Ramalingam and Reps:
/// forget the distances that have lost all their next hops, and search on from around them.
template <class Distance>
class SearchWith final : public Search {
public:
    SearchWith(const TransitGraph& graph, const Rows& rows, const std::vector<Cost>& costs, bool repairable)
        : graph_(graph),
          rows_(rows),
          costs_(costs.begin(), costs.end()),
          all_cost_alike_(std::ranges::count(costs, Cost{1}) == std::ssize(costs)),
          block_stride_(repairable ? graph.columns() : 0),
          kept_(std::size_t{graph.columns()} * (repairable ? rows.blocks() : 1)),
          waiting_(graph.columns()),
          queued_at_(graph.columns(), unreached<Distance>),
          suspects_(graph.columns()),
          forgotten_(graph.columns()),
          stale_(graph.columns()),
          beside_rows_(graph.columns()) {}

    void fill(std::uint32_t block, RouteTable& table, std::uint32_t into) override {
        const std::span<const Row> rows = rows_.block(block);
        distances_ = kept_.data() + block * block_stride_;
        std::fill_n(distances_, graph_.columns(), nowhere_);
        for (std::uint32_t lane = 0; lane < rows.size(); ++lane) {
            distances_[rows[lane].columns[0]].set(lane, 0);
            enqueue(rows[lane].columns[0], 1U << lane);
        }
        spread<false>();
        mark_entries_in_use(rows);
        for (std::uint32_t lane = 0; lane < rows.size(); ++lane) {
            if (rows[lane].shared_neighbours.empty()) continue;
            beside_rows_.add(rows[lane].columns[0], 1U << lane);
            for (const std::uint32_t neighbour : rows[lane].shared_neighbours) beside_rows_.add(neighbour, 1U << lane);
        }
        stale_.drain([&](std::uint32_t column, LaneSet) {
            RouteTable::Tile tile{};
            write_entries(column, all_lanes, tile, table.sets);
            for_each_lane(beside_rows_.of(column),
                          [&](std::uint32_t lane) { tile[lane] = entry_beside(rows[lane], column, table.sets); });
            table.put(column, into, tile);
        });
        beside_rows_.clear();
    }

    std::size_t repair(std::uint32_t block, std::span<const TransitGraph::Change> changes, RouteTable& table) override {
        distances_ = kept_.data() + block * block_stride_;
        steps_ = changes.size();
        for (const auto& [from, arc, old_profile] : changes) {
            if (old_profile != none) suspects_.add(from, (onward(arc->to) + costs_[old_profile]) <= distances_[from]);
        }
        suspects_.drain([this](std::uint32_t column, LaneSet lanes) { forget_if_cut_off(column, lanes); });
        forgotten_.drain([this](std::uint32_t column, LaneSet) { offer<true>(column, by_best_arc(column), 0); });
        for (const auto& [from, arc, old_profile] : changes) {
            if (arc->is_up()) offer<true>(from, onward(arc->to) + costs_[arc->profile], all_lanes);
        }
        spread<true>();
        stale_.drain([&](std::uint32_t column, LaneSet lanes) {
            RouteTable::Tile& tile = table.edit(column, block);
            // What entry_beside wrote stays, as the links of a shared row never change.
            for_each_lane(lanes, [&](std::uint32_t lane) {
                if (tile[lane] & RouteTable::indirect || distances_[column][lane] == 0) lanes ^= 1U << lane;
            });
            write_entries(column, lanes, tile, table.sets);
        });
        return steps_;
    }

private:
    using Distances = Lanes<Distance>;

    struct Queued {
        Distance distance;
        std::uint32_t column;
        bool operator<(const Queued& other) const { return distance > other.distance; }
    };

    struct Hop {
        std::uint32_t port_number;
        LaneSet lanes;
    };

    /// A column's distances for a packet that comes to it: a host passes none on.
    [[gnu::always_inline]] Distances onward(std::uint32_t column) const {
        return graph_.forwards(column) ? distances_[column] : distances_[column].zero_or(nowhere_);
    }

    template <class Visit>
    [[gnu::always_inline]] void for_each_live_arc(std::uint32_t column, Visit visit) {
        steps_ += 1 + graph_.arcs(column).size();
        for (const Arc& arc : graph_.arcs(column)) {
            if (arc.is_up()) visit(arc);
        }
    }

    Distances by_best_arc(std::uint32_t column) {
        Distances best = nowhere_;
        for_each_live_arc(column,
                          [&](const Arc& arc) { best = best.least_with(onward(arc.to) + costs_[arc.profile]); });
        return best;
    }

    /// The lanes in which an arc of `column` begins a shortest path.
    [[gnu::always_inline]] LaneSet lanes_using(std::uint32_t column, const Arc& arc) const {
        return (onward(arc.to) + costs_[arc.profile]).equals(distances_[column]);
    }

    /// Notes that the neighbours of `column` have yet to hear of its distances in `lanes`.
    void enqueue(std::uint32_t column, LaneSet lanes) {
        waiting_.add(column, lanes);
        if (all_cost_alike_) return;
        Distance least = queued_at_[column];
        for_each_lane(lanes, [&](std::uint32_t lane) { least = std::min(least, distances_[column][lane]); });
        if (least < std::exchange(queued_at_[column], least)) nearest_.push({least, column});
    }

    /// Takes the distances of a way from `column` where they are shorter. In the lanes that are `news`, a way that is
    /// just as short adds a next hop.
    template <bool repairing>
    [[gnu::always_inline]] void offer(std::uint32_t column, const Distances& way, LaneSet news) {
        Distances& distances = distances_[column];
        if (repairing) stale_.add(column, (way <= distances) & news);
        if (const LaneSet shorter = way < distances) {
            distances = distances.least_with(way);
            enqueue(column, shorter);
        }
    }

    template <bool repairing>
    void spread() {
        const auto tell_neighbours = [this](std::uint32_t column, LaneSet news) {
            const Distances here = onward(column);
            for_each_live_arc(column,
                              [&](const Arc& arc) { offer<repairing>(arc.to, here + costs_[arc.profile_back], news); });
        };
        if (all_cost_alike_) return waiting_.drain(tell_neighbours);
        // Each turn settles a lane, and mostly the other lanes with it.
        while (!nearest_.empty()) {
            const auto [distance, column] = nearest_.top();
            nearest_.pop();
            if (distance != queued_at_[column]) continue;
            queued_at_[column] = unreached<Distance>;
            tell_neighbours(column, waiting_.take(column));
        }
        waiting_.clear();
    }

    /// For a column that has lost a next hop in `lanes`.
    void forget_if_cut_off(std::uint32_t column, LaneSet lanes) {
        stale_.add(column, lanes);
        const LaneSet cut_off = (distances_[column] < by_best_arc(column)) & lanes;
        if (!cut_off) return;
        const Distances before = onward(column);
        for_each_lane(cut_off, [&](std::uint32_t lane) { distances_[column].set(lane, unreached<Distance>); });
        forgotten_.add(column, cut_off);
        for_each_live_arc(column, [&](const Arc& arc) {
            const Distances& theirs = distances_[arc.to];
            suspects_.add(arc.to, ((before + costs_[arc.profile_back]) <= theirs) & cut_off);
        });
    }

    void mark_entries_in_use(std::span<const Row> rows) {
        if (!rows_.knows_sources()) {
            for (std::uint32_t column = 0; column < graph_.columns(); ++column) stale_.add(column, all_lanes);
            return;
        }
        for (std::uint32_t lane = 0; lane < rows.size(); ++lane) {
            for (const std::uint32_t source : rows[lane].sources) waiting_.add(source, 1U << lane);
            for (const std::uint32_t neighbour : rows[lane].shared_neighbours) waiting_.add(neighbour, 1U << lane);
        }
        waiting_.drain([this](std::uint32_t column, LaneSet lanes) {
            stale_.add(column, lanes);
            for_each_live_arc(column, [&](const Arc& arc) {
                waiting_.add(arc.to, lanes_using(column, arc) & lanes & ~stale_.of(arc.to));
            });
        });
    }

    void write_entries(std::uint32_t column, LaneSet lanes, RouteTable::Tile& tile, HopSets& sets) {
        hops_.clear();
        for_each_live_arc(column, [&](const Arc& arc) {
            if (const LaneSet users = lanes_using(column, arc) & lanes) hops_.push_back({arc.port_number, users});
        });
        while (lanes) {
            const LaneSet first = lanes & -lanes;
            LaneSet alike = lanes;
            members_.clear();
            for (const Hop& hop : hops_) {
                alike &= hop.lanes & first ? hop.lanes : ~hop.lanes;
                if (hop.lanes & first) members_.push_back(hop.port_number);
            }
            for_each_lane(alike, [&, set = sets.intern(members_)](std::uint32_t lane) { tile[lane] = set; });
            lanes ^= alike;
        }
    }

    /// The entry of a shared row at one of its neighbours, or at its first column, which needs a way to the others.
    RouteTable::Entry entry_beside(const Row& row, std::uint32_t column, HopSets& sets) {
        if (column != row.columns[0]) {
            const auto position =
                std::ranges::lower_bound(row.shared_neighbours, column) - row.shared_neighbours.begin();
            return RouteTable::indirect | static_cast<std::uint32_t>(position);
        }
        members_.clear();
        for (const Arc& arc : graph_.arcs(column)) {
            if (graph_.forwards(arc.to)) members_.push_back(arc.port_number);
        }
        return sets.intern(members_);
    }

    const TransitGraph& graph_;
    const Rows& rows_;
    const std::vector<Distance> costs_;
    /// A plain queue then keeps each lane in order.
    const bool all_cost_alike_;
    const Distances nowhere_{unreached<Distance>};
    const std::size_t block_stride_;
    sim::LargeVector<Distances> kept_;
    /// By column, for the block at hand.
    Distances* distances_ = nullptr;
    std::size_t steps_ = 0;

    Marks waiting_;
    std::priority_queue<Queued> nearest_;
    std::vector<Distance> queued_at_;
    /// Where a next hop is lost; where all are; and where the entry has to be written.
    Marks suspects_, forgotten_, stale_;
    /// Where entry_beside applies.
    Marks beside_rows_;
    std::vector<Hop> hops_;
    std::vector<std::uint32_t> members_;
};

}  // namespace

std::unique_ptr<Search> Search::make(const TransitGraph& graph, const Rows& rows, const std::vector<Cost>& costs,
                                     bool repairable) {
    return with_distance_type(graph, costs, [&](auto distance) -> std::unique_ptr<Search> {
        return std::make_unique<SearchWith<decltype(distance)>>(graph, rows, costs, repairable);
    });
}

std::uint64_t Search::repairable_bytes(const TransitGraph& graph, const Rows& rows, const std::vector<Cost>& costs) {
    return with_distance_type(graph, costs, [&](auto distance) -> std::uint64_t {
        return sizeof(Lanes<decltype(distance)>) * graph.columns() * rows.blocks();
    });
}

}  // namespace fmsim::models
