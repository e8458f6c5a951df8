#include "scenarios/load/arrivals.h"

#include <fmt/format.h>

#include <bit>

#include "scenarios/load/limits.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

Time picoseconds(double count) { return Time(static_cast<std::int64_t>(count)); }

}  // namespace

Arrivals::Arrivals(const Entry& entry, Identity& shape) : entry_(entry) {
    const Node* load = entry.keys.find("load");
    const Node* count = entry.keys.find("count");
    if (load && count) entry.keys.fail("has both load and count; keep one");
    if (!load && !count) entry.keys.fail("needs the key \"load\" or \"count\"");
    if (load) load_ = read_positive_number(*load);
    if (count) count_ = read_count(*count, 0, limits::flows);
    span_ = entry.read_stop() - entry.start;
    shape.add(std::bit_cast<std::uint64_t>(load_)).add(count_).add(entry.keys.find("stop") ? span_.count() : 0);
    if (load_ >= doubtful_load && !contains(load->text, "%")) {
        load->refuse(
            fmt::format("would be {0} times the hosts' capacity; write {0}% for a percentage, or {1:g}% for "
                        "such an overload, as the limit without % is below {2}",
                        trimmed(load->text), load_ * 100, doubtful_load));
    }
}

void Arrivals::spread_over(double capacity_bps, double bytes_each) {
    if (has_load()) mean_gap_ps_ = 8e12 * bytes_each / (load_ * capacity_bps);
}

double Arrivals::mean_count() const {
    if (!has_load()) return static_cast<double>(count_);
    return span_ == Time{} ? 0 : static_cast<double>(span_.count()) / mean_gap_ps_;
}

std::vector<Time> Arrivals::draw(const Identity& identity) const {
    sim::Random random = Identity(identity).add("times").stream(entry_.spec.seed);
    if (!has_load()) return draw_count(random);
    const auto span = static_cast<double>(span_.count());
    std::vector<Time> times;
    for (double at = random.exponential(mean_gap_ps_); at < span; at += random.exponential(mean_gap_ps_)) {
        times.push_back(entry_.start + picoseconds(at));
    }
    return times;
}

/// Scaling count + 1 exponential gaps to the span gives sorted uniform times, with no sorting.
std::vector<Time> Arrivals::draw_count(sim::Random random) const {
    std::vector<double> sums(count_);
    double sum = 0;
    for (double& partial : sums) partial = sum += random.exponential(1);
    const double scale = static_cast<double>(span_.count()) / (sum + random.exponential(1));
    const Time last = std::max(span_ - Time(1), Time{});
    std::vector<Time> times;
    times.reserve(count_);
    for (const double partial : sums) times.push_back(entry_.start + std::min(picoseconds(partial * scale), last));
    return times;
}

}  // namespace fmsim::scenarios
