// One run's flows, reduced to what a report shows.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "scenarios/report/sharing.h"
#include "scenarios/report/worst_flows.h"
#include "scenarios/results/completions.h"

namespace fmsim::scenarios {

/// Which flows count, and how they are timed.
struct FlowSelection {
    std::string entry;         ///< Only those of this traffic entry, unless empty.
    sim::Time warmup{};        ///< Only those that do not start before this.
    bool sender_side = false;  ///< Up to the last acknowledgement, over the base RTT plus the sending time.
};

/// The statistics of a set of values, in the order of `statistic_names`, as a Ranking gives them.
using Statistics = std::array<double, 5>;
inline constexpr std::array<std::string_view, 5> statistic_names{"mean", "p50", "p95", "p99", "p999"};
Statistics statistics_of(const Ranking& ranking);

/// Sizes are binned up to 1, 2, 5, 10, 20, 50 ... bytes, so that any two runs can be compared bin by bin.
inline constexpr std::size_t size_bins = 57;
std::uint64_t largest_size_in(std::size_t bin);

/// The cumulative shares at which distributions are drawn: every percent, and finer in the tail.
const std::vector<Share>& distribution_steps();
/// The values at those steps. The unfinished count as above all others, so steps may lack at the end.
std::vector<double> distribution_of(const Ranking& ranking);

/// Of TCP and RDMA flows with a size. The statistics are over those that started.
struct Completions {
    std::uint64_t flows = 0;
    std::uint64_t unfinished = 0;
    double total_bytes = 0;
    Statistics slowdown;
    Statistics fct_ns;
};

struct EntryTotals {
    std::string name;
    std::uint64_t first_flow = 0;
    std::uint64_t flows = 0;
    std::uint64_t finished = 0;
    std::uint64_t delivered_bytes = 0;
    std::uint64_t sent_packets = 0;
    std::uint64_t dropped_packets = 0;
    std::uint64_t retransmits = 0;
};

struct FlowReport {
    Completions all;
    std::array<Completions, size_bins> by_size;
    std::vector<double> fct_ns_steps;  ///< See distribution_of.
    Sharing sharing;
    WorstFlows worst;  ///< Timed at the receiver, as `explain` times them.
    std::vector<EntryTotals> entries;
    std::vector<std::string> other_entries;  ///< Those that the selection leaves out.
};

class FlowCounter {
public:
    /// `end` is the time that the run reached, and `folder` is for a Scratch.
    FlowCounter(const FlowSelection& selection, sim::Time end, const std::filesystem::path& folder = {})
        : selection_(selection), end_(end), scratch_(folder), samples_(size_bins, Samples(scratch_)) {}
    FlowCounter(FlowCounter&&) = delete;

    /// Takes every flow, in order.
    void add(std::string_view entry, std::uint64_t transfer_bytes, const models::FlowResult& flow);
    FlowReport finish();

private:
    struct Samples {
        explicit Samples(Scratch& scratch) : slowdowns(scratch), fcts_ns(scratch) {}

        Ranking slowdowns;
        Ranking fcts_ns;
    };

    void add_transfer(std::uint64_t bytes, const models::FlowResult& flow);

    const FlowSelection& selection_;
    sim::Time end_;
    std::uint64_t next_flow_ = 0;
    FlowReport report_;
    Scratch scratch_;
    std::vector<Samples> samples_;  ///< By size.
};

}  // namespace fmsim::scenarios
