#include <algorithm>
#include <functional>
#include <limits>
#include <map>
#include <numeric>
#include <stdexcept>

#include "sim/partition.h"
#include "sim/partition/lookahead.h"
#include "sim/partition/metis_cut.h"
#include "sim/partition/packing.h"
#include "sim/partition/refiner.h"

namespace fmsim::sim {
namespace {

/// Nothing moves while the busiest rank has at most this much of its share...
constexpr double tolerated_imbalance = 1.01;
/// ...nor unless that leaves it with at most this much of its load.
constexpr double least_relief = 0.997;
constexpr CutPrices cut_prices{.all_traffic = 0.4, .all_channels = 0.1};
/// What moving every process that has load would cost, as a part of the load.
constexpr double price_of_moving_all = 0.1;
/// Where more of the load than this has to move, a new cut is tried beside mending the old one...
constexpr double load_worth_a_new_cut = 0.1;
/// ...and from here on in its place.
constexpr double load_beyond_mending = 0.6;
/// Ranks whose shares differ by less than this factor can take each other's part of a new cut.
constexpr double like_shares = 1.25;
constexpr std::size_t most_levels_tried = 3;

/// The ranks that have a speed, numbered among themselves.
struct ActiveRanks {
    explicit ActiveRanks(std::span<const double> speeds) : number_of(speeds.size(), GroupGraph::homeless) {
        const double total = std::accumulate(speeds.begin(), speeds.end(), 0.0);
        for (int rank = 0; rank < std::ssize(speeds); ++rank) {
            if (speeds[rank] <= 0) continue;
            number_of[rank] = static_cast<std::int32_t>(ranks.size());
            ranks.push_back(rank);
            shares.push_back(speeds[rank] / total);
        }
    }

    std::vector<std::int32_t> number_of;  ///< By rank.
    std::vector<std::int32_t> ranks;      ///< By number, as is the next.
    std::vector<double> shares;
};

/// Where every process is once each rank without a speed has given all that it has to the rank with the most room.
std::vector<std::int32_t> after_emptying(std::span<const double> load, std::span<const std::int32_t> owners,
                                         const ActiveRanks& active) {
    std::vector<double> held(active.number_of.size());
    for (std::size_t process = 0; process < load.size(); ++process) held[owners[process]] += load[process];
    const double total = std::accumulate(held.begin(), held.end(), 0.0);
    std::vector<double> room;
    for (std::size_t number = 0; number < active.ranks.size(); ++number)
        room.push_back(total * active.shares[number] - held[active.ranks[number]]);
    std::vector<std::int32_t> heir = active.number_of;
    for (std::size_t rank = 0; rank < heir.size(); ++rank) {
        if (heir[rank] != GroupGraph::homeless) continue;
        heir[rank] = static_cast<std::int32_t>(std::ranges::max_element(room) - room.begin());
        room[heir[rank]] -= held[rank];
    }
    std::vector<std::int32_t> result(owners.size());
    std::ranges::transform(owners, result.begin(), [&](std::int32_t owner) { return heir[owner]; });
    return result;
}

double load_to_move(const GroupGraph& graph, std::span<const std::int32_t> rank_of, std::span<const double> shares) {
    std::vector<double> held(shares.size());
    for (std::uint32_t group = 0; group < graph.size(); ++group) held[rank_of[group]] += graph.load[group];
    double surplus = 0;
    for (std::size_t rank = 0; rank < shares.size(); ++rank) surplus += std::max(0.0, held[rank] - shares[rank]);
    return surplus;
}

/// Gives the parts of a new cut to the ranks that already have most of them.
void renumber_for_few_moves(const GroupGraph& graph, std::span<std::int32_t> part_of, std::span<const double> shares) {
    using PartAndRank = std::pair<std::int32_t, std::int32_t>;
    std::map<PartAndRank, double> overlaps;
    for (std::uint32_t group = 0; group < graph.size(); ++group)
        if (graph.home[group] != GroupGraph::homeless)
            overlaps[{part_of[group], graph.home[group]}] += graph.move_cost[group];
    std::vector<std::pair<PartAndRank, double>> matches(overlaps.begin(), overlaps.end());
    std::ranges::stable_sort(matches, std::greater{}, [](const auto& match) { return match.second; });

    std::vector<std::int32_t> rank_of(shares.size());
    std::iota(rank_of.begin(), rank_of.end(), 0);
    std::vector<std::int32_t> part_at = rank_of;
    std::vector<bool> settled(shares.size());
    const auto fits = [&](std::int32_t part, std::int32_t rank) {
        return std::max(shares[part], shares[rank]) < like_shares * std::min(shares[part], shares[rank]);
    };
    for (const auto& match : matches) {
        const auto [part, rank] = match.first;
        const std::int32_t displaced = part_at[rank];
        if (settled[part] || settled[displaced] || !fits(part, rank) || !fits(displaced, rank_of[part])) continue;
        std::swap(part_at[rank], part_at[rank_of[part]]);
        std::swap(rank_of[part], rank_of[displaced]);
        settled[part] = true;
    }
    for (std::int32_t& part : part_of) part = rank_of[part];
}

/// The better of the old cut mended and a new one.
std::vector<std::int32_t> rebalanced(const GroupGraph& graph, std::vector<std::int32_t> mended,
                                     std::span<const double> shares) {
    const double surplus = load_to_move(graph, mended, shares);
    if (surplus < load_beyond_mending) Refiner(graph, shares, mended).balance();
    if (surplus < load_worth_a_new_cut) return mended;

    std::vector<std::int32_t> fresh = cut_with_metis(graph, shares);
    renumber_for_few_moves(graph, fresh, shares);
    Refiner refiner(graph, shares, fresh);
    refiner.balance();
    refiner.polish();
    return graph.cost_of(fresh, shares) < graph.cost_of(mended, shares) ? fresh : mended;
}

/// One call's work. Ranks go by their numbers among the active ones.
class Repartition {
public:
    Repartition(std::span<const double> load, std::span<const Channel> channels, std::span<const std::int32_t> owners,
                const ActiveRanks& active)
        : load_(load),
          channels_(channels),
          owners_(owners),
          active_(active),
          start_(after_emptying(load, owners, active)) {}

    std::vector<std::int32_t> best(Time ample) && {
        const double total = std::accumulate(load_.begin(), load_.end(), 0.0);
        const double busiest_now = busiest(load_, start_, active_.shares);
        if (busiest_now <= tolerated_imbalance * total) return std::move(start_);

        const Groups groups({load_.begin(), load_.end()});
        std::vector<Level> levels =
            lookahead_levels(groups, channels_, active_.shares, lookahead_of(start_, channels_));
        const Time longest = levels.back().lookahead;
        // To stay is an option like the others, unless its lookahead is too dear.
        const bool may_stay = busiest_now / total <= most_paid_for_lookahead * levels.front().busiest;
        double least_time =
            may_stay ? busiest_now / total / worth_of(longest, ample) : std::numeric_limits<double>::max();

        const auto promise = [&](const Level& level) { return level.busiest / worth_of(level.lookahead, ample); };
        std::ranges::stable_sort(levels, {}, promise);
        levels.resize(std::min(levels.size(), most_levels_tried));
        std::vector<std::int32_t> best = start_;
        for (const Level& level : levels) {
            if (tolerated_imbalance * promise(level) >= least_time) break;
            std::vector<std::int32_t> tried = with_lookahead(groups, level.lookahead);
            const double busiest_then = busiest(load_, tried, active_.shares);
            const double time =
                busiest_then / total / worth_of(std::min(lookahead_of(tried, channels_), longest), ample);
            if (busiest_then > least_relief * busiest_now || time >= least_time) continue;
            least_time = time;
            best = std::move(tried);
        }
        return best;
    }

private:
    /// `lookahead` is at most that of start_, so no group spans two ranks.
    std::vector<std::int32_t> with_lookahead(Groups groups, Time lookahead) const {
        groups.join_shorter_than(lookahead, channels_);
        groups.absorb_leaves(channels_, active_.shares, start_);
        GroupGraph graph(groups, channels_, cut_prices);
        const auto is_busy = [](std::uint32_t group) { return group != GroupGraph::idle; };
        const double move_price =
            price_of_moving_all / static_cast<double>(std::ranges::count_if(graph.group_of, is_busy));
        std::vector<std::int32_t> rank_of(graph.size());
        for (std::size_t process = 0; process < load_.size(); ++process) {
            const std::uint32_t group = graph.group_of[process];
            if (!is_busy(group)) continue;
            rank_of[group] = start_[process];
            if (active_.number_of[owners_[process]] == GroupGraph::homeless) continue;
            graph.home[group] = start_[process];
            graph.move_cost[group] += move_price;
        }
        rank_of = rebalanced(graph, std::move(rank_of), active_.shares);
        std::vector<std::int32_t> result = start_;
        for (std::size_t process = 0; process < load_.size(); ++process)
            if (is_busy(graph.group_of[process])) result[process] = rank_of[graph.group_of[process]];
        return result;
    }

    std::span<const double> load_;
    std::span<const Channel> channels_;
    std::span<const std::int32_t> owners_;
    const ActiveRanks& active_;
    std::vector<std::int32_t> start_;
};

}  // namespace

std::vector<std::int32_t> repartition(std::span<const double> load, std::span<const Channel> channels,
                                      std::span<const std::int32_t> owners, std::span<const double> speeds,
                                      Time ample) {
    const ActiveRanks active(speeds);
    if (active.ranks.empty()) throw std::invalid_argument("no rank has a speed");
    if (active.ranks.size() == 1) return std::vector<std::int32_t>(owners.size(), active.ranks.front());
    std::vector<std::int32_t> result = Repartition(load, channels, owners, active).best(ample);
    for (std::int32_t& owner : result) owner = active.ranks[owner];
    return result;
}

}  // namespace fmsim::sim
