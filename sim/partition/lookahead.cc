#include "sim/partition/lookahead.h"

#include <algorithm>
#include <cmath>

#include "sim/partition/packing.h"

namespace fmsim::sim {
namespace {

/// Twice the lookahead is worth this much more load on the busiest rank...
constexpr double worth_of_doubling = 1.08;
/// ...or this much once it is ample, which is only an estimate.
constexpr double worth_beyond_ample = 1.02;
/// Beside this many events on each rank, the end of a window costs little.
constexpr double events_of_ample_window = 2000;

Time shortest_between(Groups& groups, std::span<const Channel> channels, Time at_least) {
    Time shortest = never;
    for (const Channel& channel : channels) {
        if (channel.delay >= at_least && channel.delay < shortest && groups.of(channel.a) != groups.of(channel.b))
            shortest = channel.delay;
    }
    return shortest;
}

}  // namespace

std::vector<Level> lookahead_levels(Groups groups, std::span<const Channel> channels, std::span<const double> shares,
                                    Time longest) {
    std::vector<Level> levels;
    for (Time joined{0}, wanted{1};;) {
        for (const Channel& channel : channels)
            if (channel.delay >= joined && channel.delay < wanted) groups.join(channel.a, channel.b);
        joined = wanted;
        std::vector<double> loads = groups.loads();
        // Whoever asks for ranks wants them used.
        if (!levels.empty() && loads.size() == 1) return levels;
        const double busiest = least_busiest(std::move(loads), shares);
        if (!levels.empty() && busiest > most_paid_for_lookahead * levels.front().busiest) return levels;

        const Time shortest = shortest_between(groups, channels, joined);
        // To cut nothing between islands counts as one more doubling.
        const Time lookahead = std::min(shortest == never ? saturating_add(joined, joined) : shortest, longest);
        levels.push_back({lookahead, busiest});
        if (shortest >= longest) return levels;
        wanted = std::min(saturating_add(lookahead, lookahead / 8 + Time{1}), longest);
    }
}

double worth_of(Time lookahead, Time ample) {
    const auto doublings = [](Time time) { return std::log2(static_cast<double>(time.count())); };
    const double needed = doublings(std::min(lookahead, ample));
    return std::pow(worth_of_doubling, needed) * std::pow(worth_beyond_ample, doublings(lookahead) - needed);
}

Time ample_lookahead(double events, Time span, int ranks) {
    const double picoseconds = static_cast<double>(span.count()) * events_of_ample_window * ranks / events;
    if (span <= Time{0} || !(picoseconds < static_cast<double>(never.count()))) return never;
    return Time{1 + static_cast<Time::rep>(picoseconds)};
}

Time lookahead_of(std::span<const std::int32_t> owners, std::span<const Channel> channels) {
    Time lookahead = never;
    for (const Channel& channel : channels)
        if (channel.delay < lookahead && owners[channel.a] != owners[channel.b]) lookahead = channel.delay;
    return lookahead;
}

}  // namespace fmsim::sim
