// Exact means and percentiles of any number of values, in bounded memory.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "scenarios/results/scratch.h"

namespace fmsim::scenarios {

/// A figure that a run does not have, such as a percentile of no flows.
inline constexpr double no_figure = std::numeric_limits<double>::quiet_NaN();
/// A percentile that falls among the flows that did not finish.
inline constexpr double among_unfinished = std::numeric_limits<double>::infinity();

/// A cumulative share, in ten-thousandths.
using Share = int;
inline constexpr Share median_share = 5000, p99_share = 9900;

/// A figure of each transfer that started. Those that did not finish rank last, or loss would improve the tail.
class Ranking {
public:
    /// The values wait in `scratch`, which must outlive this.
    explicit Ranking(Scratch& scratch) : scratch_(&scratch) {}

    void add(double value);
    void add_unfinished(std::size_t count = 1) { unfinished_ += count; }
    /// `other` must have the same scratch.
    void add(const Ranking& other);

    /// Of those that finished, added up in the order in which they came.
    double mean() const;
    /// By nearest rank, at shares that ascend.
    std::vector<double> percentiles(std::span<const Share> shares) const;

private:
    void put_aside();
    void for_each(auto visit) const;
    /// The values that sorting would put at `ranks`, which ascend strictly.
    std::vector<double> values_at(std::span<const std::size_t> ranks) const;
    std::vector<double> narrow_down(std::span<const std::size_t> ranks) const;

    Scratch* scratch_;
    std::vector<Scratch::Extent> earlier_;
    std::vector<double> latest_;
    std::size_t finished_ = 0;
    std::size_t unfinished_ = 0;
    /// Of the values, as integers that have their order.
    std::uint64_t least_key_ = std::numeric_limits<std::uint64_t>::max();
    std::uint64_t greatest_key_ = 0;
};

}  // namespace fmsim::scenarios
