#include "sim/partition/groups.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "sim/partition/packing.h"

namespace fmsim::sim {
namespace {

constexpr std::uint32_t none = std::numeric_limits<std::uint32_t>::max();
/// Keeping every leaf with its neighbour is worth this much more load on the busiest rank.
constexpr double worth_of_leaves = 1.01;
/// Groups of up to this part of a rank's load are fine enough for balance.
constexpr double fine_grain = 1.0 / 32;

/// At the member that stands for each group: the one group that it has channels to, or `none`.
std::vector<std::uint32_t> only_neighbours(Groups& groups, std::span<const Channel> channels) {
    constexpr std::uint32_t several = none - 1;
    std::vector<std::uint32_t> neighbour(groups.processes(), none);
    const auto note = [&](std::uint32_t from, std::uint32_t to) {
        neighbour[from] = neighbour[from] == none || neighbour[from] == to ? to : several;
    };
    for (const Channel& channel : channels) {
        const auto a = groups.of(channel.a);
        const auto b = groups.of(channel.b);
        if (a == b) continue;
        note(a, b);
        note(b, a);
    }
    std::ranges::replace(neighbour, several, none);
    return neighbour;
}

}  // namespace

Groups::Groups(std::vector<double> load) : sets_(load.size()), load_(std::move(load)) {
    const double total = std::accumulate(load_.begin(), load_.end(), 0.0);
    for (double& each : load_) each /= total;
}

std::vector<double> Groups::loads() const {
    std::vector<double> result;
    std::ranges::copy_if(load_, std::back_inserter(result), [](double load) { return load > 0; });
    return result;
}

void Groups::join(std::uint32_t a, std::uint32_t b) {
    a = of(a);
    b = of(b);
    if (a == b) return;
    const double load = std::exchange(load_[a], 0) + std::exchange(load_[b], 0);
    sets_.join(a, b);
    load_[of(a)] = load;
}

void Groups::join_shorter_than(Time lookahead, std::span<const Channel> channels) {
    for (const Channel& channel : channels)
        if (channel.delay < lookahead) join(channel.a, channel.b);
}

std::vector<std::uint32_t> Groups::absorb_leaves(std::span<const Channel> channels, std::span<const double> shares,
                                                 std::span<const std::int32_t> owners) {
    const std::vector<std::uint32_t> stem_of = only_neighbours(*this, channels);
    std::vector<std::uint32_t> stems;
    const auto absorb = [&](Groups& groups, double heaviest) {
        stems.clear();
        for (std::uint32_t leaf = 0; leaf < processes(); ++leaf) {
            const std::uint32_t stem = stem_of[leaf];
            if (stem == none || (!owners.empty() && owners[leaf] != owners[stem])) continue;
            if (groups.load_of(leaf) > 0 && groups.load_of(leaf) + groups.load_of(stem) > heaviest) continue;
            groups.join(leaf, stem);
            if (stems.empty() || stems.back() != stem) stems.push_back(stem);
        }
    };
    Groups all = *this;
    absorb(all, std::numeric_limits<double>::infinity());
    const double busiest = least_busiest(all.loads(), shares);
    if (busiest <= worth_of_leaves || busiest <= worth_of_leaves * least_busiest(loads(), shares)) {
        *this = std::move(all);
    } else {
        absorb(*this, fine_grain / static_cast<double>(shares.size()));
    }
    return stems;
}

}  // namespace fmsim::sim
