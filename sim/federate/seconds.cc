#include "sim/federate/seconds.h"

#include <fmsim/sim/federate.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace fmsim::sim {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double picoseconds_per_second = 1e12;

}  // namespace

Time nearest_time(double seconds) {
    // The whole seconds apart, or the product would round away the picoseconds of a late time.
    const double whole = std::floor(seconds);
    return std::min(max_time, std::chrono::seconds{static_cast<std::int64_t>(whole)} +
                                  Time{std::llround((seconds - whole) * picoseconds_per_second)});
}

Time from_seconds(double seconds) {
    if (seconds == infinity) return never;
    if (!(seconds >= 0 && seconds < to_seconds(max_time)))
        throw FederateError(fmt::format("{} s is not a time between 0 and the limit of {:.0f} s", seconds,
                                        std::floor(to_seconds(max_time))));
    return nearest_time(seconds);
}

double to_seconds(Time time) {
    return time == never ? infinity : static_cast<double>(time.count()) / picoseconds_per_second;
}

double seconds_not_before(Time time) {
    double seconds = to_seconds(time);
    while (nearest_time(seconds) < time) seconds = std::nextafter(seconds, infinity);
    return seconds;
}

Time rounding_error(double seconds) {
    return Time{1} + nearest_time(4 * std::numeric_limits<double>::epsilon() * seconds);
}

Time rounding_margin(Time lookahead) {
    const Time wanted = std::clamp(lookahead / 8, Time{2}, rounding_error(to_seconds(max_time)));
    return std::min(wanted, lookahead - Time{1});
}

}  // namespace fmsim::sim
