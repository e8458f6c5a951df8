#include "models/run/callback_forecast.h"

#include "models/run/schedule.h"

namespace fmsim::models {

CallbackForecast::CallbackForecast(RankContext& rank, Connections& connections)
    : rank_(rank), connections_(connections) {
    // A packet takes at least a picosecond to leave.
    for (const sim::Channel& link : least_delays_of(rank.spec))
        longest_step_ = std::min(longest_step_, link.delay + Time{1});
}

Time CallbackForecast::limit_of_step(Time next, Listening listening) {
    if (next == sim::never) return next;
    // Where steps are cut short, looking much further than they go would be wasted.
    const Time last_step = rank_.now() - std::exchange(last_start_, rank_.now());
    const Time step =
        std::clamp(sim::saturating_add(last_step, last_step), longest_step_ / 16 + Time{1}, longest_step_);
    const Time horizon = sim::saturating_add(next, step);
    Time earliest = sim::never;
    deliveries_.clear();
    rank_.kernel.for_each_pending_before(horizon, [&](const Event& event) {
        if (is_packet(event) && (event.destination != event.target || !is_transfer(event.connection))) return;
        if (is_packet(event) && !event.is_reply()) {
            if (listening.received) deliveries_.push_back({event.source, event.connection, event.time});
        } else if (event.time < earliest && may_call_back(event, listening)) {
            earliest = event.time;
        }
    });
    return std::min(horizon, sim::saturating_add(std::min(earliest, earliest_arrival()), Time{1}));
}

bool CallbackForecast::may_call_back(const Event& event, Listening listening) {
    const Kind kind = kind_of(event);
    if (kind == Kind::program_timer) return event.tag == none;
    if (kind == Kind::chunks_acknowledged) return listening.acknowledged && is_transfer(event.connection);
    if (kind == Kind::receiver_timer || kind == Kind::chunk) return listening.received && is_transfer(event.connection);
    if (!is_packet(event) && (kind != Kind::sender_timer || !is_transfer(event.connection))) return false;
    const Source* source = connections_.flows.open_source(connections_.flows.find(event.connection, event.target));
    if (!source) return false;
    return (listening.acknowledged && source->sent() == source->packets()) || (listening.gave_up && !is_packet(event));
}

std::uint64_t CallbackForecast::packets_missing(const Delivery& delivery) {
    const FlowIndex flow = connections_.flows.look_up(delivery.connection, delivery.source);
    const SinkRecord* sink = flow == none ? nullptr : connections_.flows.find_sink(flow);
    if (!sink) return 1;
    if (sink->finish != sim::never) return 0;
    // Duplicates count too, so the packet that completes it may be any after these.
    return sink->progress.packets - std::min(sink->delivered_packets, sink->progress.packets - 1);
}

Time CallbackForecast::earliest_arrival() {
    std::ranges::sort(deliveries_);
    Time earliest = sim::never;
    for (auto first = deliveries_.begin(); first != deliveries_.end();) {
        const auto end =
            std::upper_bound(first, deliveries_.end(), Delivery{first->source, first->connection, sim::never});
        const auto missing = static_cast<std::ptrdiff_t>(packets_missing(*first));
        if (missing > 0 && missing <= end - first) earliest = std::min(earliest, first[missing - 1].time);
        first = end;
    }
    return earliest;
}

}  // namespace fmsim::models
