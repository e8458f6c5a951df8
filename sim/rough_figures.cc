#include "sim/rough_figures.h"

#include <fmt/format.h>

#include <cmath>
#include <string_view>

namespace fmsim::sim {
namespace {

std::string scaled(double value, std::initializer_list<std::string_view> units) {
    const std::string_view* unit = units.begin();
    for (; value >= 999.5 && unit + 1 != units.end(); ++unit) value /= 1000;
    return value >= 999.5 ? fmt::format("{:.0f} {}", value, *unit) : fmt::format("{:.3g} {}", value, *unit);
}

}  // namespace

std::string rough_time(std::chrono::duration<double> time) {
    return time.count() == 0 ? "0 s" : scaled(time.count() * 1e12, {"ps", "ns", "us", "ms", "s"});
}

std::string rough_bytes(std::uint64_t bytes) { return scaled(static_cast<double>(bytes), {"B", "KB", "MB", "GB"}); }

std::string rough_rate(double bits_per_second) { return scaled(bits_per_second, {"bps", "Kbps", "Mbps", "Gbps"}); }

std::string rough_share(double share) { return fmt::format("{}%", std::lround(100 * share)); }

}  // namespace fmsim::sim
