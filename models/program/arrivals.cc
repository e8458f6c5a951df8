#include "models/program/arrivals.h"

#include <fmt/format.h>

#include <bit>

namespace fmsim::models {
namespace {

Time picoseconds(double count) { return Time(static_cast<std::int64_t>(count)); }

}  // namespace

std::vector<Key> Arrivals::keys() {
    return {Key::optional("load", Unit::number), Key::optional("count", Unit::integer), StopKey::key()};
}

bool Arrivals::are_asked_for(const Settings& settings) {
    return settings.has("load") || settings.has("count") || settings.has("stop");
}

Arrivals::Arrivals(const Settings& settings)
    : load_(settings.number("load")), count_(settings.count("count")), stop_(settings) {
    if (settings.has("load") && settings.has("count")) throw std::invalid_argument("has both load and count; keep one");
    if (!settings.has("load") && !settings.has("count"))
        throw std::invalid_argument("needs the key \"load\" or \"count\"");
    if (settings.has("load") && !(load_ > 0)) throw KeyError("load", "should be above 0");
    if (load_ >= doubtful_load && settings.value("load").text.find('%') == std::string::npos) {
        throw KeyError("load",
                       fmt::format("would be {0:g} times the hosts' capacity; write {0:g}% for a percentage, or "
                                   "{1:g}% for such an overload, as the limit without % is below {2}",
                                   load_, load_ * 100, doubtful_load));
    }
}

void Arrivals::add_to(Identity& shape, const Plan& plan) const {
    const Time span = stop_.span(plan);
    shape.add(std::bit_cast<std::uint64_t>(load_)).add(count_).add(stop_.is_given() ? span.count() : 0);
}

double Arrivals::mean_count(const Plan& plan, Demand demand) const {
    if (!has_load()) return static_cast<double>(count_);
    const Time span = stop_.span(plan);
    return span == Time{} ? 0 : static_cast<double>(span.count()) / mean_gap_ps(demand);
}

std::vector<Time> Arrivals::draw(const Plan& plan, Demand demand, const Identity& identity) const {
    sim::Random random = Identity(identity).add("times").stream(plan.seed());
    if (!has_load()) return draw_count(plan, random);
    const auto span = static_cast<double>(stop_.span(plan).count());
    const double gap = mean_gap_ps(demand);
    const Time start = plan.start();
    std::vector<Time> times;
    for (double at = random.exponential(gap); at < span; at += random.exponential(gap))
        times.push_back(start + picoseconds(at));
    return times;
}

/// Scaling count + 1 exponential gaps to the span gives sorted uniform times, with no sorting.
std::vector<Time> Arrivals::draw_count(const Plan& plan, sim::Random random) const {
    const Time start = plan.start(), span = stop_.span(plan);
    std::vector<double> sums(count_);
    double sum = 0;
    for (double& partial : sums) partial = sum += random.exponential(1);
    const double scale = static_cast<double>(span.count()) / (sum + random.exponential(1));
    const Time last = std::max(span - Time(1), Time{});
    std::vector<Time> times;
    times.reserve(count_);
    for (const double partial : sums) times.push_back(start + std::min(picoseconds(partial * scale), last));
    return times;
}

}  // namespace fmsim::models
