#include "scenarios/results/completions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "scenarios/results/tables.h"

namespace fmsim::scenarios {
namespace {

using sim::never;

/// The index of the value at a share, among `count` in order.
std::size_t nearest_rank(std::size_t count, Share share) {
    return std::max<std::size_t>(1, (count * share + 9999) / 10'000) - 1;
}

/// Puts the values at `ranks`, which ascend, where sorting would: for a million values in a fraction of its time.
void place_ranks(std::vector<double>& values, std::span<const std::size_t> ranks, std::size_t begin, std::size_t end) {
    if (ranks.empty()) return;
    const std::size_t middle = ranks.size() / 2;
    const std::size_t rank = ranks[middle];
    std::nth_element(values.begin() + begin, values.begin() + rank, values.begin() + end);
    place_ranks(values, ranks.first(middle), begin, rank);
    place_ranks(values, ranks.subspan(middle + 1), rank + 1, end);
}

double picoseconds(sim::Time time) { return static_cast<double>(time.count()); }

sim::Time time_of(double picoseconds) {
    return std::isfinite(picoseconds) ? sim::Time(std::llround(picoseconds)) : never;
}

}  // namespace

void Ranking::add(const Ranking& other) {
    values_.insert(values_.end(), other.values_.begin(), other.values_.end());
    unfinished_ += other.unfinished_;
}

double Ranking::mean() const {
    if (values_.empty()) return no_figure;
    return std::accumulate(values_.begin(), values_.end(), 0.0) / static_cast<double>(values_.size());
}

std::vector<double> Ranking::percentiles(std::span<const Share> shares) {
    const std::size_t count = values_.size() + unfinished_;
    std::vector<std::size_t> ranks;
    for (const Share share : shares) {
        const std::size_t rank = nearest_rank(count, share);
        if (rank < values_.size() && (ranks.empty() || ranks.back() != rank)) ranks.push_back(rank);
    }
    place_ranks(values_, ranks, 0, values_.size());
    std::vector<double> found;
    for (const Share share : shares) {
        const std::size_t rank = nearest_rank(count, share);
        found.push_back(rank < values_.size() ? values_[rank] : count > 0 ? among_unfinished : no_figure);
    }
    return found;
}

std::uint64_t transfer_bytes(const models::NetworkSpec& spec, models::FlowId flow) {
    return spec.traits_of(spec.flows[flow]).is_stream() ? 0 : spec.flows[flow].bytes;
}

bool has_started(const models::FlowResult& flow, sim::Time end) {
    // A run without a duration ends at its last drop, which can be that of a first packet.
    return flow.start < end || flow.sent_packets > 0 || flow.gave_up != never;
}

FlowFigures figures_of(const models::NetworkSpec& spec, const models::Results& results) {
    const sim::Time end = results.totals.simulated;
    FlowFigures figures;
    Ranking times, slowdowns, times_so_far;
    sim::Uint128 total_picoseconds = 0;
    std::uint64_t finished = 0;
    for (models::FlowId id = 0; id < results.flows.size(); ++id) {
        const models::FlowResult& flow = results.flows[id];
        figures.completed += flow.finish != never;
        if (transfer_bytes(spec, id) == 0) continue;
        if (flow.finish != never) {
            ++finished;
            total_picoseconds += completion_time(flow).count();
            times.add(picoseconds(completion_time(flow)));
            if (const auto factor = slowdown(flow)) slowdowns.add(*factor);
        } else if (has_started(flow, end)) {
            ++figures.unfinished;
            times.add_unfinished();
            slowdowns.add_unfinished();
        }
    }
    if (finished > 0) figures.mean_fct = sim::Time(static_cast<std::int64_t>(total_picoseconds / finished));
    figures.mean_slowdown = slowdowns.mean();
    figures.p99_slowdown = slowdowns.percentiles(std::array{p99_share}).front();

    constexpr std::array shares{median_share, p99_share};
    const std::vector<double> exact = times.percentiles(shares);
    figures.median_fct.value = time_of(exact[0]);
    figures.p99_fct.value = time_of(exact[1]);
    if (exact[1] != among_unfinished) return figures;
    for (models::FlowId id = 0; id < results.flows.size(); ++id) {
        const models::FlowResult& flow = results.flows[id];
        if (transfer_bytes(spec, id) > 0 && has_started(flow, end))
            times_so_far.add(picoseconds(std::max(flow.start, std::min(flow.finish, end)) - flow.start));
    }
    const std::vector<double> bounds = times_so_far.percentiles(shares);
    if (exact[0] == among_unfinished) figures.median_fct.at_least = time_of(bounds[0]);
    figures.p99_fct.at_least = time_of(bounds[1]);
    return figures;
}

}  // namespace fmsim::scenarios
