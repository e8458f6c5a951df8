#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "models/program/common_keys.h"

namespace fmsim::models {

/// Times in order, drawn one by one.
class ArrivalTimes {
public:
    /// Just this one.
    explicit ArrivalTimes(Time at) : start_(at) {}

    /// None after the last.
    std::optional<Time> next();

private:
    friend class Arrivals;

    Time start_;
    Time latest_{};  ///< From the start.
    std::uint64_t left_ = 1;
    sim::Random random_;
    /// Exponential gaps of this mean add up to `sum_`, until that reaches `end_`. `scale_` makes it picoseconds.
    double mean_gap_ = 0;
    double sum_ = 0;
    double end_ = std::numeric_limits<double>::infinity();
    double scale_ = 1;
};

/// A Poisson process from an entry's `start` to its `stop`, of a given `load` or with a given `count`.
class Arrivals {
public:
    /// Some overload is an experiment, but this much is more often a percentage without its sign, and needs one.
    static constexpr double doubtful_load = 5;

    static std::vector<Key> keys();
    static bool are_asked_for(const Settings& settings);
    explicit Arrivals(const Settings& settings);

    void add_to(Identity& shape, const Plan& plan) const;
    bool has_load() const { return load_ > 0; }

    /// What `load` is a share of, and what an arrival brings on average.
    struct Demand {
        double capacity_bps = 0;
        double bytes_each = 0;
    };
    double mean_count(const Plan& plan, Demand demand) const;
    ArrivalTimes draw(const Plan& plan, Demand demand, const Identity& identity) const;

private:
    double mean_gap_ps(Demand demand) const { return 8e12 * demand.bytes_each / (load_ * demand.capacity_bps); }

    double load_;
    std::uint64_t count_;
    StopKey stop_;
};

}  // namespace fmsim::models
