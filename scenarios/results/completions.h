// The one place where completion times become means and percentiles: for the summary, the sweep and the report.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "models/results.h"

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
    void add(double value) { values_.push_back(value); }
    void add_unfinished() { ++unfinished_; }
    void add(const Ranking& other);

    /// Of those that finished.
    double mean() const;
    /// By nearest rank, at shares that ascend.
    std::vector<double> percentiles(std::span<const Share> shares);

private:
    std::vector<double> values_;
    std::size_t unfinished_ = 0;
};

/// Only transfers have a completion time. This is 0 for a constant-rate stream and for a flow without an end.
std::uint64_t transfer_bytes(const models::NetworkSpec& spec, models::FlowId flow);

/// `end` is the time that the run reached.
bool has_started(const models::FlowResult& flow, sim::Time end);

struct FctPercentile {
    sim::Time value = sim::never;
    /// Where it falls among the unfinished flows: what it would be if they had all finished as the run ended.
    sim::Time at_least = sim::never;
};

/// A time that is not known is `never`, and such a slowdown is not finite.
struct FlowFigures {
    std::uint64_t completed = 0;   ///< Streams too.
    std::uint64_t unfinished = 0;  ///< Transfers that started. The means leave them out.
    sim::Time mean_fct = sim::never;
    FctPercentile median_fct;
    FctPercentile p99_fct;
    double mean_slowdown = no_figure;
    double p99_slowdown = no_figure;
};

FlowFigures figures_of(const models::NetworkSpec& spec, const models::Results& results);

}  // namespace fmsim::scenarios
