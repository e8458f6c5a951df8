#include "scenarios/load/arrivals.h"

#include <fmt/format.h>

#include <bit>

#include "scenarios/load/limits.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

Time picoseconds(double count) { return Time(static_cast<std::int64_t>(count)); }

double capacity_of(std::span<const NodeId> hosts, Graph& graph) {
    const models::NetworkSpec& spec = graph.spec();
    double bits_per_second = 0;
    for (const NodeId host : hosts) {
        for (const PortId port : graph.ports_of(host)) {
            const BitRate rate = spec.profile_of(port).rate;
            bits_per_second += static_cast<double>(rate.bits_per_second);
        }
    }
    return bits_per_second;
}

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

    // Some overload is an experiment, but this much is more often a percentage without its sign.
    constexpr double doubtful_load = 5;
    if (load_ >= doubtful_load && !contains(load->text, "%")) {
        entry.warn(*load, fmt::format("is {0} times the hosts' capacity; a percentage is written {0}%", load->text));
    }
}

void Arrivals::spread_over(std::span<const NodeId> hosts, double bytes_each) {
    if (has_load()) mean_gap_ps_ = 8e12 * bytes_each / (load_ * capacity_of(hosts, entry_.context.graph));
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
