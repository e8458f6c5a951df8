#include "scenarios/report/flow_figures.h"

#include <algorithm>
#include <cmath>

namespace fmsim::scenarios {
namespace {

using sim::never;

constexpr auto size_edges = [] {
    std::array<std::uint64_t, size_bins> edges{1, 2, 5};
    for (std::size_t bin = 3; bin < size_bins; ++bin) edges[bin] = edges[bin - 3] * 10;
    return edges;
}();
static_assert(size_edges.back() >= models::max_flow_bytes);

double picoseconds(sim::Time time) { return time == never ? no_figure : static_cast<double>(time.count()); }

}  // namespace

Statistics statistics_of(const Ranking& ranking) {
    const double mean = ranking.mean();
    const std::vector<double> at = ranking.percentiles(std::array{median_share, 9500, p99_share, 9990});
    return {mean, at[0], at[1], at[2], at[3]};
}

std::uint64_t largest_size_in(std::size_t bin) { return size_edges.at(bin); }

const std::vector<Share>& distribution_steps() {
    static const std::vector<Share> steps = [] {
        std::vector<Share> shares;
        for (Share share = 0; share <= 10'000; share += share < 9900 ? 100 : share < 9990 ? 10 : 2)
            shares.push_back(share);
        return shares;
    }();
    return steps;
}

std::vector<double> distribution_of(const Ranking& ranking) {
    std::vector<double> steps = ranking.percentiles(distribution_steps());
    std::erase_if(steps, [](double step) { return !std::isfinite(step); });
    return steps;
}

void FlowCounter::add(std::string_view entry, std::uint64_t transfer_bytes, const models::FlowResult& flow) {
    const std::uint64_t id = next_flow_++;
    if (!selection_.entry.empty() && entry != selection_.entry) {
        std::vector<std::string>& others = report_.other_entries;
        if (others.empty() || others.back() != entry) others.emplace_back(entry);
        return;
    }
    if (report_.entries.empty() || report_.entries.back().name != entry)
        report_.entries.push_back({std::string(entry), id});
    if (flow.start < selection_.warmup) return;
    EntryTotals& totals = report_.entries.back();
    ++totals.flows;
    totals.finished += flow.finish != never;
    totals.delivered_bytes += flow.delivered_bytes;
    totals.sent_packets += flow.sent_packets;
    totals.dropped_packets += flow.dropped_packets;
    totals.retransmits += flow.retransmits;
    report_.sharing.add(flow, end_);
    if (transfer_bytes == 0) return;
    add_transfer(transfer_bytes, flow);
    if (has_started(flow, end_)) report_.worst.add({id, transfer_bytes, flow, end_});
}

void FlowCounter::add_transfer(std::uint64_t bytes, const models::FlowResult& flow) {
    const auto bin = std::lower_bound(size_edges.begin(), size_edges.end() - 1, bytes) - size_edges.begin();
    const sim::Time end = selection_.sender_side ? flow.acked : flow.finish;
    const bool finished = end != never && flow.start != never;
    for (Completions* counts : {&report_.all, &report_.by_size[bin]}) {
        ++counts->flows;
        counts->unfinished += !finished;
        counts->total_bytes += static_cast<double>(bytes);
    }
    if (!finished) {
        if (!has_started(flow, end_)) return;
        samples_[bin].fcts_ns.add_unfinished();
        samples_[bin].slowdowns.add_unfinished();
        return;
    }
    const double taken = picoseconds(end - flow.start);
    const double ideal = selection_.sender_side ? picoseconds(flow.base_rtt) + picoseconds(flow.ideal_send)
                                                : picoseconds(flow.ideal_fct);
    samples_[bin].fcts_ns.add(taken / 1000);
    // The base RTT is that of a full packet, which a shorter flow beats. The papers that time senders round up too.
    if (ideal > 0) samples_[bin].slowdowns.add(selection_.sender_side ? std::max(1.0, taken / ideal) : taken / ideal);
}

FlowReport FlowCounter::finish() {
    Samples all(scratch_);
    for (std::size_t bin = 0; bin < size_bins; ++bin) {
        const Samples& samples = samples_[bin];
        all.slowdowns.add(samples.slowdowns);
        all.fcts_ns.add(samples.fcts_ns);
        report_.by_size[bin].slowdown = statistics_of(samples.slowdowns);
        report_.by_size[bin].fct_ns = statistics_of(samples.fcts_ns);
    }
    report_.all.slowdown = statistics_of(all.slowdowns);
    report_.all.fct_ns = statistics_of(all.fcts_ns);
    report_.fct_ns_steps = distribution_of(all.fcts_ns);
    return std::move(report_);
}

}  // namespace fmsim::scenarios
