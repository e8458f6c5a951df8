#pragma once

#include <vector>

#include "scenarios/load/entry.h"

namespace fmsim::scenarios {

/// Some overload is an experiment, but this much is more often a percentage without its sign, and needs one.
inline constexpr double doubtful_load = 5;

/// A Poisson process from an entry's `start` to its `stop`, of a given `load` or with a given `count`.
class Arrivals {
public:
    /// Adds the keys that it reads to `shape`.
    Arrivals(const Entry& entry, Identity& shape);

    bool has_load() const { return load_ > 0; }
    /// Says what `load` is a share of, and what an arrival brings on average.
    void spread_over(double capacity_bps, double bytes_each);
    double mean_count() const;
    /// The times, in order.
    std::vector<Time> draw(const Identity& identity) const;

private:
    std::vector<Time> draw_count(sim::Random random) const;

    Entry entry_;
    double load_ = 0;
    double mean_gap_ps_ = 0;
    std::uint64_t count_ = 0;
    Time span_{};
};

}  // namespace fmsim::scenarios
