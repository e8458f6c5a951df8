#pragma once

#include <fmsim/models/settings.h>
#include <fmsim/sim/random.h>

#include <vector>

namespace fmsim::models {

/// The keys `distribution` and `shape`: how an entry's times scatter around the means that it gives.
class TimeDistribution {
public:
    static std::vector<Key> keys();
    explicit TimeDistribution(const Settings& settings);

    /// At most sim::max_time.
    Time draw(Time mean, sim::Random& random) const;

private:
    enum class Kind : std::uint8_t { constant, exponential, pareto };

    Kind kind_ = Kind::constant;
    double shape_ = 1.5;
};

}  // namespace fmsim::models
