#include "scenarios/results/completions.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "scenarios/results/tables.h"

namespace fmsim::scenarios {
namespace {

using sim::never;

double picoseconds(sim::Time time) { return static_cast<double>(time.count()); }

sim::Time time_of(double picoseconds) {
    return std::isfinite(picoseconds) ? sim::Time(std::llround(picoseconds)) : never;
}

}  // namespace

std::uint64_t transfer_bytes(const models::NetworkSpec& spec, const models::FlowSpec& flow) {
    return spec.traits_of(flow).is_stream() ? 0 : flow.bytes;
}

bool has_started(const models::FlowResult& flow, sim::Time end) {
    // A run without a duration ends at its last drop, which can be that of a first packet.
    return flow.start < end || flow.sent_packets > 0 || flow.gave_up != never;
}

void FigureCounter::add(std::uint64_t transfer_bytes, const models::FlowResult& flow) {
    figures_.completed += flow.finish != never;
    if (transfer_bytes == 0) return;
    if (flow.finish != never) {
        ++finished_;
        total_picoseconds_ += completion_time(flow).count();
        times_.add(picoseconds(completion_time(flow)));
        if (const auto factor = slowdown(flow)) slowdowns_.add(*factor);
    } else if (has_started(flow, end_)) {
        ++figures_.unfinished;
        times_so_far_.add(picoseconds(std::max(flow.start, end_) - flow.start));
        slowdowns_.add_unfinished();
    }
}

FlowFigures FigureCounter::finish() {
    if (finished_ > 0) figures_.mean_fct = sim::Time(static_cast<std::int64_t>(total_picoseconds_ / finished_));
    figures_.mean_slowdown = slowdowns_.mean();
    figures_.p99_slowdown = slowdowns_.percentiles(std::array{p99_share}).front();

    constexpr std::array shares{median_share, p99_share};
    times_so_far_.add(times_);
    times_.add_unfinished(figures_.unfinished);
    const std::vector<double> exact = times_.percentiles(shares);
    figures_.median_fct.value = time_of(exact[0]);
    figures_.p99_fct.value = time_of(exact[1]);
    if (exact[1] != among_unfinished) return figures_;
    const std::vector<double> bounds = times_so_far_.percentiles(shares);
    if (exact[0] == among_unfinished) figures_.median_fct.at_least = time_of(bounds[0]);
    figures_.p99_fct.at_least = time_of(bounds[1]);
    return figures_;
}

}  // namespace fmsim::scenarios
