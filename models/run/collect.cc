#include "models/run/collect.h"

#include "models/run/rank.h"
#include "sim/plain_bytes.h"

namespace fmsim::models {
namespace {

constexpr std::size_t ports_at_a_time = 1 << 13;

/// The share of what a port could have sent in some part of the run that it did send.
class Utilization {
public:
    explicit Utilization(std::vector<Period> during) : during_(std::move(during)), length_(during_.length_after({})) {}

    double operator()(std::uint64_t bytes, PortId port, BitRate first_rate, const RateSchedule& rates) const {
        const double capacity =
            rates.may_stall(port) ? bytes_by_periods(port, rates) : bytes_by_steps(first_rate, rates.steps_of(port));
        // The last packet counts whole, though the end may cut it.
        return capacity > 0 ? std::min(static_cast<double>(bytes) / capacity, 1.0) : 0;
    }

private:
    double bytes_by_periods(PortId port, const RateSchedule& rates) const {
        sim::Uint128 picobits = 0;
        for (const auto& [from, to] : during_.all()) picobits += rates.picobits_between(port, from, to);
        return static_cast<double>(picobits) / picobits_per_byte;
    }
    /// For plain rates, and without a look at each period.
    double bytes_by_steps(BitRate rate, std::span<const RateSchedule::Step> changes) const {
        double capacity = bytes_in(length_, rate);
        for (const RateSchedule::Step& change : changes) {
            capacity -= bytes_in(during_.length_after(change.at), std::exchange(rate, change.rate));
            capacity += bytes_in(during_.length_after(change.at), rate);
        }
        return capacity;
    }

    Periods during_;
    Time length_;
};

Totals sum_totals(Rank& rank, sim::Team& team) {
    const Time now = rank.context.kernel.reached();
    Totals own = rank.context.totals();
    own.packets_in_flight = rank.forwarding.queued.packets_waiting();
    rank.context.kernel.for_each_pending(
        [&](const Event& event) { own.packets_in_flight += is_packet(event) || kind_of(event) == Kind::chunk; });
    for (const Port& port : rank.forwarding.ports.all())
        own.packet_hops += rank.forwarding.read(port, now).sent.packets;
    own.packet_hops += rank.forwarding.scale_up.hops();
    Totals totals;
    for (const Totals& share : sim::all_gather_plain(team, std::vector{own})) totals += share;
    if (rank.context.spec.end() != sim::never) totals.simulated = now;
    return totals;
}

/// Gives `visit`, on rank 0, every rank's values.
template <class T>
void gather_each(sim::Team& team, const std::vector<T>& own, auto visit) {
    const auto bytes = team.rank() == 0 ? std::span<const std::byte>() : std::as_bytes(std::span(own));
    if (team.rank() == 0) std::ranges::for_each(own, visit);
    for (const sim::Bytes& block : team.gather({bytes.begin(), bytes.end()})) sim::for_each_plain<T>(block, visit);
}

void add_up(const FlowShares& own, const NetworkSpec& spec, sim::Team& team, std::vector<FlowSum>& sums) {
    const auto transfers = transfers_by_source(spec);
    const auto row_of = [&](std::uint64_t key) {
        const auto source = static_cast<NodeId>((key >> 32) - 1);
        return key < key_of_transfer(0, 0) ? key : transfers.at(source).at(key - key_of_transfer(source, 0));
    };
    const auto add = [&](const auto& share) { sums.at(row_of(share.flow)).add(share); };
    gather_each(team, own.sources, add);
    gather_each(team, own.sinks, add);
    gather_each(team, own.losses, add);
}

}  // namespace

Collector::Collector(Rank& rank, sim::Team& team) : rank_(rank), team_(team) {
    // What the results take should not come on top of the run's peak.
    rank.connections.shrink();
    rank.connections.drop_timers_of_closed();
    rank.context.kernel.shrink();
    sim::return_free_memory();
    totals_ = sum_totals(rank, team);
    if (team.rank() == 0) loaded_.push_back(arrival_period(rank.context.spec));
    gather_each(team, rank.connections.busy_periods(totals_.simulated),
                [&](const Period& period) { loaded_.push_back(period); });
}

FlowShares Collector::unfinished() { return rank_.connections.unfinished(); }

FlowResult Collector::result_of(const FlowSpec& flow, const FlowSum& sum) {
    const NetworkSpec& spec = rank_.context.spec;
    const TransportTraits& traits = spec.traits_of(flow);
    const auto& [sink, source, lost_packets] = sum;
    const bool is_in_server = spec.share_server(flow.from, flow.to);
    const std::uint64_t packets = is_in_server && flow.bytes ? flow.bytes : packets_in(flow.bytes, traits);
    FlowResult result{.start = flow.has_planned_start() ? flow.start : source.start,
                      .ideal_fct = source.ideal_fct,
                      .ideal_send = source.ideal_send,
                      .base_rtt = source.base_rtt,
                      .sent_packets = source.sent_packets,
                      .dropped_packets = lost_packets,
                      .retransmits = source.retransmits,
                      .timeouts = source.timeouts};
    if (sink.delivered_packets > 0) {
        result.finish = sink.finish;
        result.mean_delay = Time(static_cast<std::int64_t>(sink.total_delay / sink.delivered_packets));
        result.max_delay = sink.max_delay;
        result.delivered_packets = sink.delivered_packets;
        result.delivered_bytes = sink.received == packets ? flow.bytes : sink.received * unit_of_progress(spec, flow);
    }
    // A flow can still beat both its ideal times, where the network was better in between. It then has none.
    if (spec.links_may_change() && result.finish != sim::never && result.finish - result.start < result.ideal_fct)
        result.ideal_fct = sim::never;
    if (!traits.is_stream()) {
        (source.acked_packets == packets ? result.acked : result.gave_up) = source.ended;
        // A posted message's is noted beforehand.
        if (is_in_server && result.acked >= spec.end()) result.acked = sim::never;
    } else if (result.sent_packets > 0) {
        add_load(flow, result);
    }
    return result;
}

void Collector::add_load(const FlowSpec& stream, const FlowResult& result) {
    const TransportTraits& traits = rank_.context.spec.traits_of(stream);
    const bool was_cut_short = result.sent_packets * traits.payload_bytes != stream.bytes;
    const Time last_sent = result.start + stream_offset(traits, result.sent_packets - 1);
    loaded_.push_back(
        {result.start, was_cut_short ? totals_.simulated : sim::saturating_add(last_sent, result.max_delay)});
    if (loaded_.size() < merge_at_) return;
    merge(loaded_);
    merge_at_ = 2 * loaded_.size() + 1024;
}

void Collector::gather_ports(const TakePorts& take) {
    const NetworkSpec& spec = rank_.context.spec;
    Forwarding& forwarding = rank_.forwarding;
    const Time end = totals_.simulated;
    for (Period& period : loaded_) period.to = std::min(period.to, end);
    const Utilization of_whole({{Time{}, end}}), of_loaded(loaded_);

    struct Numbered {
        std::uint64_t place;
        PortResult result;
    };
    std::vector<Numbered> own;
    std::vector<PortResult> ports;
    // A node's ports are in the order of their ids, so counting them off spares a search for each.
    std::vector<std::uint32_t> ports_seen(spec.nodes.size());
    for (PortId first = 0; first < 2 * spec.links.size(); first += ports_at_a_time) {
        ports.resize(std::min(ports_at_a_time, 2 * spec.links.size() - first));
        own.clear();
        for (PortId place = 0; place < ports.size(); ++place) {
            const NodeId node = spec.source_of(first + place);
            if (!rank_.context.owns(node)) continue;
            const PortResult result = spec.is_scale_up((first + place) / 2)
                                          ? forwarding.scale_up.result(first + place, end)
                                          : forwarding.result(forwarding.ports.of(node, ports_seen[node]++), end);
            team_.rank() == 0 ? void(ports[place] = result) : own.push_back({place, result});
        }
        // The others wait for rank 0's word, or their results would pile up there.
        sim::Bytes word;
        team_.broadcast(word);
        gather_each(team_, own, [&](const Numbered& port) { ports[port.place] = port.result; });
        if (team_.rank() != 0) continue;
        for (PortId id = first; PortResult & port : ports) {
            const BitRate rate = spec.profile_of(id).rate;
            port.utilization = of_whole(port.bytes, id, rate, forwarding.queued.rates());
            port.loaded_utilization = of_loaded(port.bytes, id++, rate, forwarding.queued.rates());
        }
        take(first, ports);
    }
}

std::vector<CounterResult> Collector::counters() { return rank_.context.counters.collect(team_); }

Stalls Collector::stalls() {
    Stalls all;
    gather_each(team_, rank_.connections.persistent.give_ups(),
                [&](const GiveUp& one) { all.give_ups.push_back(one); });
    std::ranges::sort(all.give_ups, {},
                      [](const GiveUp& one) { return std::tie(one.at, one.program, one.from, one.to, one.row); });

    std::vector<Stall> hosts = rank_.connections.programs.stalls();
    Archive own;
    own("hosts", hosts);
    for (const sim::Bytes& block : team_.gather(own.finish())) {
        Archive theirs(block);
        theirs("hosts", hosts);
        std::ranges::move(hosts, std::back_inserter(all.hosts));
    }
    std::ranges::sort(all.hosts, {}, [](const Stall& one) { return std::pair(one.program, one.host); });
    return all;
}

Results collect_results(Rank& rank, sim::Team& team) {
    const FlowList& flows = rank.context.spec.flows;
    Collector collector(rank, team);
    Results results{.totals = collector.totals(), .counters = collector.counters()};
    std::vector<FlowSum> sums(team.rank() == 0 ? flows.size() : 0);
    add_up(rank.connections.flows.finished(), rank.context.spec, team, sums);
    add_up(collector.unfinished(), rank.context.spec, team, sums);
    results.flows.reserve(sums.size());
    for (const FlowSpec& flow : flows.range(0, static_cast<FlowId>(sums.size())))
        results.flows.push_back(collector.result_of(flow, sums[results.flows.size()]));
    collector.gather_ports([&](PortId, std::span<const PortResult> ports) {
        results.ports.insert(results.ports.end(), ports.begin(), ports.end());
    });
    return results;
}

}  // namespace fmsim::models
