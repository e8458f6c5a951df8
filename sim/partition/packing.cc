#include "sim/partition/packing.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <queue>

namespace fmsim::sim {
namespace {

std::vector<std::int32_t> pack_part(std::span<const double> load, double total, std::span<const double> shares) {
    std::vector<std::uint32_t> order(load.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [&](std::uint32_t item) { return load[item]; });
    using Bin = std::pair<double, std::int32_t>;
    std::priority_queue<Bin, std::vector<Bin>, std::greater<>> bins;
    for (int rank = 0; rank < std::ssize(shares); ++rank) bins.emplace(-total * shares[rank], rank);
    std::vector<std::int32_t> rank_of(load.size());
    for (const auto item : order) {
        const auto [excess, rank] = bins.top();
        bins.pop();
        bins.emplace(excess + load[item], rank);
        rank_of[item] = rank;
    }
    return rank_of;
}

}  // namespace

std::vector<std::int32_t> pack(std::span<const double> load, std::span<const double> shares) {
    return pack_part(load, std::accumulate(load.begin(), load.end(), 0.0), shares);
}

double busiest(std::span<const double> load, std::span<const std::int32_t> rank_of, std::span<const double> shares) {
    std::vector<double> held(shares.size());
    for (std::size_t item = 0; item < load.size(); ++item) held[rank_of[item]] += load[item];
    for (std::size_t rank = 0; rank < shares.size(); ++rank) held[rank] /= shares[rank];
    return std::ranges::max(held);
}

double least_busiest(std::vector<double> load, std::span<const double> shares) {
    const double total = std::accumulate(load.begin(), load.end(), 0.0);
    // Only the heavy items can keep the ranks from their shares.
    if (const auto heavy = 16 * std::ssize(shares); heavy < std::ssize(load)) {
        std::ranges::nth_element(load, load.begin() + heavy, std::greater{});
        load.resize(heavy);
    }
    return std::max(total, busiest(load, pack_part(load, total, shares), shares));
}

}  // namespace fmsim::sim
