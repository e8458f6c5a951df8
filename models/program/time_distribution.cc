#include "models/program/time_distribution.h"

#include <fmsim/sim/portable_math.h>

#include <algorithm>

namespace fmsim::models {

std::vector<Key> TimeDistribution::keys() {
    return {Key::optional("distribution", Unit::word).or_words({"constant", "exponential", "pareto"}),
            Key::optional("shape", Unit::number)};
}

TimeDistribution::TimeDistribution(const Settings& settings) {
    if (settings.word("distribution") == "exponential") kind_ = Kind::exponential;
    if (settings.word("distribution") == "pareto") kind_ = Kind::pareto;
    if (!settings.has("shape")) return;
    shape_ = settings.number("shape");
    if (kind_ != Kind::pareto) throw KeyError("shape", "applies only with distribution: pareto");
    if (!(shape_ > 1)) throw KeyError("shape", "should be above 1, or the times have no mean");
}

Time TimeDistribution::draw(Time mean, sim::Random& random) const {
    if (kind_ == Kind::constant) return mean;
    const double factor = kind_ == Kind::exponential
                              ? random.exponential(1)
                              : (shape_ - 1) / shape_ * sim::portable::pow(1 - random.uniform(), -1 / shape_);
    const double picoseconds = factor * static_cast<double>(mean.count());
    return picoseconds < static_cast<double>(sim::max_time.count()) ? Time(static_cast<std::int64_t>(picoseconds))
                                                                    : sim::max_time;
}

}  // namespace fmsim::models
