#include "models/connection/connections.h"

#include <limits>

namespace fmsim::models {

Connections::Connections(RankContext& rank, Forwarding& forwarding, const Registry& registry, RunningProgram* embedded)
    : flows(rank),
      persistent(rank, *this),
      in_servers(rank, *this, forwarding.scale_up),
      programs(rank, flows, persistent, {rank, forwarding}, registry, embedded),
      timed_starts(rank, flows),
      rank_(rank),
      forwarding_(forwarding),
      registry_(registry),
      nics_(rank, forwarding),
      ideal_times_(forwarding.walk(), flows),
      activity_(rank.spec) {
    extend_to(rank.spec.listed());
}

void Connections::extend_to(const Extent& extent) {
    const NetworkSpec& spec = rank_.spec;
    flows.follow_spec();
    programs.extend_to(extent);
    for (auto number = static_cast<std::uint32_t>(transports_.size()); number < extent.transports; ++number) {
        const TransportSpec& transport = spec.transports[number];
        transports_.push_back(std::make_unique<TransportHost>(*this, ConfiguredTransport(registry_, transport), number,
                                                              host_states_[transport.model.name]));
    }
    if (spec.record.interval == Time{} || spec.record.flows.empty()) return;
    recorded_.resize(spec.flows.size());
    for (; recorded_count_ < spec.record.flows.size(); ++recorded_count_)
        recorded_[spec.record.flows[recorded_count_]] = true;
}

Connections::~Connections() {
    if (open_sources() == 0) return;
    flows.for_each_source([&](FlowIndex flow, const SourceRecord&) {
        if (Source* source = flows.open_source(flow)) TransportHost::of(*source).free_source(*source);
    });
}

void Connections::start(FlowIndex flow) {
    if (!flows.has_source(flow) || flows.source(flow).start != sim::never)
        throw std::logic_error("a message is started twice");
    flows.source(flow).start = rank_.now();
    if (is_recorded(flow)) recorded_starts.push_back(flow);
    if (const FlowSpec& spec = flows.source(flow).spec; rank_.spec.share_server(spec.from, spec.to))
        return in_servers.start(flow);
    Route route = ideal_times_.note(flow).route;
    if (const auto held = holds_.find(flow); held != holds_.end()) route.hold = held->second;
    if (rank_.observer) rank_.observer->on_start(flows.key_of(flow), flows.connection_of(flow), route.least_rate);
    Source& source = open(flow);
    TransportHost::of(source).model().on_start(TransportHost::sender_of(source), source, route);
    settle(source);
}

void Connections::hold(FlowId flow, const Hold& hold) {
    recall_hold(flow, hold);
    Source* const source = carrier_of(flow).first;
    if (!source) return;
    rank_.here = source->from_;
    if (source->persists_) {
        persistent.renew_hold(*source);
    } else {
        TransportHost::of(*source).model().on_hold(TransportHost::sender_of(*source), *source, hold);
    }
    settle(*source);
}

Source& Connections::open(FlowIndex flow) {
    const FlowSpec& spec = flows.source(flow).spec;
    Source& source = transports_[spec.transport]->make_source(flows.persists(flow));
    flows.set_open_source(flow, &source);
    source.bytes_ = spec.bytes ? spec.bytes : std::numeric_limits<std::uint64_t>::max();
    source.packets_ = packets_in(spec.bytes, source.context().traits());
    if (source.persists_) source.bytes_ = source.packets_ = 0;
    source.active_at_ = source.busy_since_ = rank_.now();
    source.connection_ = flows.connection_of(flow);
    source.index_ = flow;
    source.from_ = spec.from;
    source.to_ = spec.to;
    source.at_host_ = !forwarding_.topology().forwards(spec.from);
    source.needs_introduction_ = !FlowTable::is_planned(flow);
    return source;
}

void Connections::free(Source& source) {
    if (source.nic_) nics_.leave(source.nic_, source.connection_);
    ++closed_since_drop_;
    flows.set_open_source(source.index_, nullptr);
    TransportHost::of(source).free_source(source);
}

void Connections::close(Source& source) {
    const FlowIndex flow = source.index_;
    if (source.persists_) {
        persistent.on_close(source);
        free(source);
        return flows.remove_source(flow);
    }
    const bool is_stream = source.context().traits().is_stream(), succeeded = source.acked_ == source.packets_;
    if (!is_stream) activity_.add({source.busy_since_, rank_.now()});
    SourceRecord& record = flows.source(flow);
    record.acked_bytes = succeeded ? record.spec.bytes : source.acked_ * source.context().traits().payload_bytes;
    if (flows.has_row(flow)) {
        ideal_times_.revise(flow);
        SourceShare share = share_of(source);
        share.ended = rank_.now();
        flows.add_finished(share);
    }
    free(source);
    if (!is_recorded(flow)) flows.remove_source(flow);
    if (is_stream) return;
    if (succeeded) {
        programs.on_acknowledged(flow);
    } else {
        programs.on_gave_up(flow);
    }
}

void Connections::drop_timers_of_closed() {
    closed_since_drop_ = 0;
    rank_.kernel.erase_pending_if([&](const Event& event) {
        const bool goes = is_spent(event);
        rank_.sender_timers -= goes;
        return goes;
    });
}

SourceShare Connections::share_of(const Source& source) {
    SourceShare share = flows.source(source.index_).share(flows.key_of(source.index_));
    share.sent_packets = source.sent_packets_;
    share.retransmits = source.retransmits_;
    share.acked_packets = source.acked_;
    return share;
}

void Connections::on_whole(FlowIndex flow) {
    SinkRecord& sink = flows.sink(flow);
    const bool is_news = sink.finish == sim::never;
    if (is_news) sink.finish = rank_.now();
    if (is_news && rank_.observer) rank_.observer->on_whole(flows.key_of(flow));
    if (FlowTable::is_planned(flow) && !sink.progress.state) flows.finish_sink(flow);
    if (is_news) programs.on_received(flow);
}

void Connections::deliver(const Packet& packet) {
    rank_.count_delivered(packet);
    arrived_extension_ = packet.extension;
    if (packet.is_reply()) {
        deliver_to_source(packet);
    } else {
        deliver_to_sink(packet);
    }
    if (arrived_extension_) rank_.extensions.give_back(std::exchange(arrived_extension_, 0));
}

[[gnu::always_inline]] inline void Connections::deliver_to_sink(const Packet& packet) {
    const FlowIndex flow = flows.find_at_sink(packet);
    SinkRecord& sink = flows.sink(flow);
    if (!FlowTable::is_planned(flow) && sink.progress.packets == endless_packets)
        return deliver_to_persistent_sink(flow, packet);
    if (packet.has_payload()) sink.count(packet);
    TransportHost& transport = *transports_[sink.progress.transport];
    transport.model().on_packet(transport, sink.progress, packet);
    settle(flow, sink);
}

[[gnu::noinline]] void Connections::deliver_to_persistent_sink(FlowIndex flow, const Packet& packet) {
    if (packet.extension) persistent.before_delivery(flow, packet, rank_.label_of(packet));
    SinkRecord& sink = flows.sink(flow);
    sink.delivered_packets += packet.has_payload();
    TransportHost& transport = *transports_[sink.progress.transport];
    const std::uint64_t before = sink.progress.received;
    transport.model().on_packet(transport, sink.progress, packet);
    // A chunk ends with a label, so a packet without one completes a chunk only by filling a hole.
    if (packet.extension || sink.progress.received > before + (packet.sequence == before))
        persistent.after_delivery(flow, packet.source);
}

[[gnu::always_inline]] inline void Connections::deliver_to_source(const Packet& packet) {
    Source* source = flows.open_source(flows.find(packet.connection, rank_.here));
    if (!source) return;
    source->needs_introduction_ = false;
    TransportHost::of(*source).model().on_reply(TransportHost::sender_of(*source), *source, packet);
    settle(*source);
}

void Connections::on_timer(const Event& event) {
    switch (kind_of(event)) {
        case Kind::nic_free:
        case Kind::nic_released:
            if (const Nics::Number nic = nics_.on_timer(event)) serve(nic);
            return;
        case Kind::sender_timer:
            return on_sender_timer(event);
        case Kind::receiver_timer:
            return on_receiver_timer(event);
        case Kind::host_timer: {
            TransportHost& transport = *transports_[event.tag];
            return transport.model().on_host_timer(transport.host_state(), transport);
        }
        case Kind::flows_due:
            return timed_starts.on_flows_due(event, [this](FlowId flow) { start(flow); });
        case Kind::flow_start:
            return start(flows.find(event.connection, rank_.here));
        case Kind::chunk_turn:
        case Kind::chunk:
        case Kind::chunks_acknowledged:
            return in_servers.on_event(event);
        default:
            return programs.on_timer(event);
    }
}

void Connections::on_sender_timer(const Event& event) {
    --rank_.sender_timers;
    Source* source = flows.open_source(flows.find(event.connection, rank_.here));
    if (!source || source->timer_at_ != event.time) return;
    source->timer_at_ = sim::never;
    TransportHost::of(*source).model().on_timer(TransportHost::sender_of(*source), *source);
    settle(*source);
}

void Connections::on_receiver_timer(const Event& event) {
    const FlowIndex flow = flows.find(event.connection, event.source);
    SinkRecord& sink = flows.sink(flow);
    TransportHost& transport = *transports_[sink.progress.transport];
    transport.model().on_receiver_timer(transport, sink.progress, event.connection, event.source, rank_.here);
    flows.persists(flow) ? persistent.after_delivery(flow, event.source) : settle(flow, sink);
}

void Connections::serve(Nics::Number nic) {
    while (const std::optional<std::uint32_t> connection = nics_.next_turn(nic)) {
        Source& source = *flows.open_source(flows.find(*connection, rank_.here));
        const PortProfile& link = forwarding_.ports.profile(nics_.port(nic).profile);
        source.nic_ = 0;
        nic_in_turn_ = nic;
        TransportHost::of(source).model().on_turn(TransportHost::sender_of(source), source,
                                                  {link.rate, link.overhead_bytes});
        nic_in_turn_ = 0;
        if (nic_to_serve_ == nic) nic_to_serve_ = 0;
        settle(source);
    }
}

void Connections::on_unpaused(const Port& port) {
    for (std::uint32_t slot = 0; slot < forwarding_.queued.slots().size(); ++slot) {
        if (const Nics::Number nic = nics_.find(port, slot)) serve(nic);
    }
}

std::size_t Connections::open_sources() const {
    std::size_t count = 0;
    for (const auto& transport : transports_) count += transport->open_sources();
    return count;
}

void Connections::shrink() {
    for (const auto& transport : transports_) transport->shrink();
    flows.shrink();
}

FlowShares Connections::unfinished() {
    FlowShares shares = flows.unfinished();
    flows.for_each_source([&](FlowIndex flow, const SourceRecord&) {
        const Source* source = flows.open_source(flow);
        if (source && flows.has_row(flow)) shares.sources.push_back(share_of(*source));
        if (source && source->persists_) persistent.add_unfinished(*source, shares.sources);
    });
    in_servers.add_unfinished(shares);
    return shares;
}

/// Packets are taken to be on their way for up to two round trips after the sender has fallen silent.
Period Connections::busy_period(Source& source, Time now) {
    const SenderStatus status = TransportHost::of(source).model().status(TransportHost::sender_of(source), source);
    const Time in_flight = 2 * std::max(status.smoothed_rtt, status.base_rtt);
    return {source.busy_since_, source.active_at_ + std::min(now - source.active_at_, in_flight)};
}

std::vector<Period> Connections::busy_periods(Time end) {
    std::vector<Period> periods = activity_.periods();
    flows.for_each_source([&](FlowIndex flow, const SourceRecord&) {
        Source* source = flows.open_source(flow);
        const bool is_idle = source && source->persists_ && source->acked_ == source->packets_;
        if (source && !is_idle && !source->context().traits().is_stream()) periods.push_back(busy_period(*source, end));
    });
    in_servers.add_busy_periods(end, periods);
    merge(periods);
    return periods;
}

std::pair<Source*, const PostedMessage*> Connections::carrier_of(FlowId flow) {
    if (!flows.has_source(flow)) return {};
    const FlowSpec& spec = flows.source(flow).spec;
    if (spec.is_posted() && !rank_.spec.share_server(spec.from, spec.to)) return persistent.find(flow);
    return {flows.open_source(flow), nullptr};
}

FlowSample Connections::sample(FlowId flow) {
    if (const auto bytes = in_servers.arrived_bytes(flow)) return {.rtt = sim::never, .acked_bytes = *bytes};
    const auto [source, message] = carrier_of(flow);
    if (!source) {
        const FlowSample last{.rtt = sim::never, .acked_bytes = flows.source(flow).acked_bytes};
        flows.remove_source(flow);
        return last;
    }
    SenderStatus status = TransportHost::of(*source).model().status(TransportHost::sender_of(*source), *source);
    if (message) {
        const std::uint64_t first = message->label.first_byte;
        status.acked_bytes = std::clamp(status.acked_bytes, first, first + message->label.bytes) - first;
    }
    const auto finite = [](double value) { return value > 0 && value < 1e18 ? static_cast<std::uint64_t>(value) : 0; };
    return {.window_bytes = finite(status.window_bytes),
            .pacing_rate = {finite(status.pacing_rate)},
            .rtt = status.smoothed_rtt == Time{} ? sim::never : status.smoothed_rtt,
            .acked_bytes = status.acked_bytes};
}

void Connections::read(FlowId flow, FlowState& state) {
    if (const SinkRecord* sink = flows.find_sink(flow)) state.finish = std::min(state.finish, sink->finish);
    in_servers.read(flow, state);
    const auto [source, message] = carrier_of(flow);
    if (!source) return;
    const SourceShare share = message ? persistent.share_of(*source, *message) : share_of(*source);
    const FlowSample now = sample(flow);
    state.start = share.start;
    state.acked_bytes = now.acked_bytes;
    state.sent_packets = share.sent_packets;
    state.retransmits = share.retransmits;
    state.timeouts = share.timeouts;
    state.window_bytes = now.window_bytes;
    state.pacing_rate = now.pacing_rate;
    state.smoothed_rtt = now.rtt;
    state.base_rtt = share.base_rtt;
}

}  // namespace fmsim::models
