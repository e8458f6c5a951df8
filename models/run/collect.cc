#include "models/run/collect.h"

#include "models/core/periods.h"
#include "sim/plain_bytes.h"

namespace fmsim::models {
namespace {

/// Brings rank 0 the results numbered below `count`, a stretch at a time so that no rank holds them twice.
/// `own(number, result)` fills in this rank's share and says whether it has any; `merge` adds a share on rank 0.
template <class Result, class Own, class Merge>
std::vector<Result> gather_results(sim::Team& team, std::size_t count, Own own, Merge merge) {
    struct Numbered {
        std::uint32_t number;
        Result result;
    };
    constexpr std::size_t stretch = 1 << 16;
    std::vector<Result> all(team.rank() == 0 ? count : 0);
    for (std::size_t first = 0; first < count; first += stretch) {
        sim::Bytes shares;
        for (auto number = static_cast<std::uint32_t>(first); number < std::min(count, first + stretch); ++number) {
            if (team.rank() == 0) {
                own(number, all[number]);
            } else if (Numbered share{number, {}}; own(number, share.result)) {
                sim::append_plain(shares, share);
            }
        }
        for (const sim::Bytes& block : team.gather(std::move(shares))) {
            sim::for_each_plain<Numbered>(block,
                                          [&](const Numbered& share) { merge(all[share.number], share.result); });
        }
    }
    return all;
}

template <class Share>
std::vector<Share> gather_shares(sim::Team& team, std::vector<Share> finished, const std::vector<Share>& unfinished) {
    finished.insert(finished.end(), unfinished.begin(), unfinished.end());
    if (team.size() == 1) return finished;
    const auto bytes = std::as_bytes(std::span(finished));
    std::vector<Share> all;
    for (const sim::Bytes& block : team.gather({bytes.begin(), bytes.end()}))
        sim::for_each_plain<Share>(block, [&](const Share& share) { all.push_back(share); });
    return all;
}

FlowResult result_of(const FlowSpec& flow, const TransportTraits& traits, const SourceShare& source,
                     const SinkShare& sink) {
    const std::uint64_t packets = packets_in(flow.bytes, traits);
    FlowResult result{.start = flow.trigger == none ? flow.start : source.start,
                      .ideal_fct = source.ideal_fct,
                      .ideal_send = source.ideal_send,
                      .base_rtt = source.base_rtt,
                      .sent_packets = source.sent_packets,
                      .retransmits = source.retransmits,
                      .timeouts = source.timeouts};
    if (!traits.is_stream()) (source.acked_packets == packets ? result.acked : result.gave_up) = source.ended;
    if (sink.delivered_packets == 0) return result;
    result.finish = sink.finish;
    result.mean_delay = Time(static_cast<std::int64_t>(sink.total_delay / sink.delivered_packets));
    result.max_delay = sink.max_delay;
    result.delivered_packets = sink.delivered_packets;
    result.delivered_bytes = sink.received == packets ? flow.bytes : sink.received * traits.payload_bytes;
    return result;
}

std::vector<FlowResult> gather_flows(Rank& rank, sim::Team& team) {
    const NetworkSpec& spec = rank.context.spec;
    FlowShares finished = rank.connections.flows.finished();
    const FlowShares unfinished = rank.connections.unfinished();
    const std::size_t flows = team.rank() == 0 ? spec.flows.size() : 0;
    std::vector<SourceShare> sources(flows);
    for (const SourceShare& share : gather_shares(team, std::move(finished.sources), unfinished.sources))
        sources[share.flow] = share;
    std::vector<SinkShare> sinks(flows);
    for (const SinkShare& share : gather_shares(team, std::move(finished.sinks), unfinished.sinks)) {
        SinkShare& sum = sinks[share.flow];
        sum = {.total_delay = sum.total_delay + share.total_delay,
               .received = std::max(sum.received, share.received),
               .delivered_packets = sum.delivered_packets + share.delivered_packets,
               .max_delay = std::max(sum.max_delay, share.max_delay),
               .finish = std::min(sum.finish, share.finish)};
    }
    std::vector<FlowResult> results;
    results.reserve(flows);
    for (const FlowSpec& flow : spec.flows) {
        if (results.size() == flows) break;
        results.push_back(result_of(flow, spec.traits_of(flow), sources[results.size()], sinks[results.size()]));
    }
    for (const LossShare& share : gather_shares(team, std::move(finished.losses), unfinished.losses))
        results[share.flow].dropped_packets += share.packets;
    return results;
}

double utilization(std::uint64_t bytes, BitRate rate, std::span<const RateSchedule::Step> changes,
                   const Periods& during) {
    double capacity = bytes_in(during.length_after({}), rate);
    for (const RateSchedule::Step& change : changes) {
        capacity -= bytes_in(during.length_after(change.at), std::exchange(rate, change.rate));
        capacity += bytes_in(during.length_after(change.at), rate);
    }
    // The last packet counts whole, though the end may cut it.
    return capacity > 0 ? std::min(static_cast<double>(bytes) / capacity, 1.0) : 0;
}

/// On rank 0: the time in which flows were arriving, and later whenever one was sending.
Periods loaded_part(Rank& rank, sim::Team& team, const Results& results) {
    const NetworkSpec& spec = rank.context.spec;
    const Time end = results.totals.simulated;
    sim::Bytes own;
    for (const Period& period : rank.connections.busy_periods(end)) sim::append_plain(own, period);
    std::vector<Period> periods{arrival_period(spec)};
    for (const sim::Bytes& block : team.gather(std::move(own)))
        sim::for_each_plain<Period>(block, [&](const Period& period) { periods.push_back(period); });
    for (FlowId id = 0; id < results.flows.size(); ++id) {
        const FlowResult& flow = results.flows[id];
        const TransportTraits& transport = spec.traits_of(spec.flows[id]);
        if (!transport.is_stream() || flow.sent_packets == 0) continue;
        const bool was_cut_short = flow.sent_packets * transport.payload_bytes != spec.flows[id].bytes;
        const Time last_sent = flow.start + stream_offset(transport, flow.sent_packets - 1);
        periods.push_back({flow.start, was_cut_short ? end : sim::saturating_add(last_sent, flow.max_delay)});
    }
    for (Period& period : periods) period.to = std::min(period.to, end);
    return Periods(std::move(periods));
}

Totals sum_totals(Rank& rank, sim::Team& team) {
    const Time now = rank.context.kernel.reached();
    Totals own = rank.context.totals();
    own.packets_in_flight = rank.forwarding.queued.packets_waiting();
    rank.context.kernel.for_each_pending([&](const Event& event) { own.packets_in_flight += is_packet(event); });
    for (const Port& port : rank.forwarding.ports.all())
        own.packet_hops += rank.forwarding.read(port, now).sent.packets;
    Totals totals;
    for (const Totals& share : sim::all_gather_plain(team, std::vector{own})) totals += share;
    if (rank.context.spec.duration != sim::never) totals.simulated = now;
    return totals;
}

}  // namespace

Results collect_results(Rank& rank, sim::Team& team) {
    RankContext& context = rank.context;
    // Rank 0 is about to hold every result, and should not need that on top of its peak.
    context.kernel.shrink();
    rank.connections.shrink();
    sim::return_free_memory();
    const NetworkSpec& spec = context.spec;
    Results results{sum_totals(rank, team)};
    const Time end = results.totals.simulated;
    results.flows = gather_flows(rank, team);
    // A flow can still beat both its ideal times, where the network was better in between. It then has none.
    for (FlowResult& flow : results.flows) {
        if (!spec.changes.empty() && flow.finish != sim::never && flow.finish - flow.start < flow.ideal_fct)
            flow.ideal_fct = sim::never;
    }

    // A node's ports are in the order of their ids, so counting them off spares a search for each.
    std::vector<std::uint32_t> ports_seen(spec.nodes.size());
    const auto own_port = [&](PortId id, PortResult& result) {
        const NodeId node = spec.source_of(id);
        if (context.owns(node))
            result = rank.forwarding.result(rank.forwarding.ports.of(node, ports_seen[node]++), end);
        return context.owns(node);
    };
    results.ports = gather_results<PortResult>(team, 2 * spec.links.size(), own_port,
                                               [](PortResult& into, const PortResult& share) { into = share; });
    const Periods whole(std::vector<Period>{{Time{}, end}}), loaded = loaded_part(rank, team, results);
    for (PortId id = 0; id < results.ports.size(); ++id) {
        PortResult& port = results.ports[id];
        const auto changes = rank.forwarding.queued.rates().steps_of(id);
        port.utilization = utilization(port.bytes, spec.profile_of(id).rate, changes, whole);
        port.loaded_utilization = utilization(port.bytes, spec.profile_of(id).rate, changes, loaded);
    }
    results.counters = context.counters.collect(team);
    return results;
}

}  // namespace fmsim::models
