#include "models/program/arrivals.h"

#include <fmt/format.h>

#include <bit>

namespace fmsim::models {

std::optional<Time> ArrivalTimes::next() {
    if (left_ == 0) return std::nullopt;
    sum_ += random_.exponential(mean_gap_);
    if (!(sum_ < end_)) return std::nullopt;
    --left_;
    return start_ + std::min(Time(static_cast<std::int64_t>(sum_ * scale_)), latest_);
}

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
    if (demand.capacity_bps == 0)
        throw KeyError("load", "is a share of no capacity, as links within servers do not count; give a count instead");
    const Time span = stop_.span(plan);
    return span == Time{} ? 0 : static_cast<double>(span.count()) / mean_gap_ps(demand);
}

ArrivalTimes Arrivals::draw(const Plan& plan, Demand demand, const Identity& identity) const {
    const Time span = stop_.span(plan);
    ArrivalTimes times(plan.start());
    times.random_ = Identity(identity).add("times").stream(plan.seed());
    if (has_load()) {
        times.latest_ = sim::never;
        times.left_ = std::numeric_limits<std::uint64_t>::max();
        times.mean_gap_ = mean_gap_ps(demand);
        times.end_ = static_cast<double>(span.count());
        return times;
    }
    // Scaling count + 1 exponential gaps to the span gives sorted uniform times, with no sorting.
    double sum = 0;
    for (sim::Random ahead = times.random_; ahead.draws() <= count_;) sum += ahead.exponential(1);
    times.latest_ = std::max(span - Time(1), Time{});
    times.left_ = count_;
    times.mean_gap_ = 1;
    times.scale_ = static_cast<double>(span.count()) / sum;
    return times;
}

}  // namespace fmsim::models
