// The one place where completion times become means and percentiles: for the summary, the sweep and the report.
#pragma once

#include <cstdint>
#include <filesystem>

#include "models/results.h"
#include "scenarios/results/ranking.h"

namespace fmsim::scenarios {

/// Only transfers have a completion time. This is 0 for a constant-rate stream and for a flow without an end.
std::uint64_t transfer_bytes(const models::NetworkSpec& spec, const models::FlowSpec& flow);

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

class FigureCounter {
public:
    /// `end` is the time that the run reached, and `folder` is for a Scratch.
    FigureCounter(sim::Time end, const std::filesystem::path& folder) : end_(end), scratch_(folder) {}
    FigureCounter(FigureCounter&&) = delete;

    /// Takes every flow, in order.
    void add(std::uint64_t transfer_bytes, const models::FlowResult& flow);
    /// Once.
    FlowFigures finish();

private:
    sim::Time end_;
    FlowFigures figures_;
    std::uint64_t finished_ = 0;
    sim::Uint128 total_picoseconds_ = 0;
    Scratch scratch_;
    Ranking times_{scratch_};
    Ranking slowdowns_{scratch_};
    Ranking times_so_far_{scratch_};  ///< Of the unfinished ones.
};

}  // namespace fmsim::scenarios
