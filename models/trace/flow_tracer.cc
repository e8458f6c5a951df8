#include "models/trace/flow_tracer.h"

#include <fmsim/models/wire_time.h>

#include <stdexcept>

#include "models/core/rank_context.h"
#include "models/trace/blame.h"

namespace fmsim::models {

FlowTracer::FlowTracer(const NetworkSpec& spec, FlowId flow)
    : keys_(spec, flow),
      traffic_class_(spec.transports[spec.flows[flow].transport].traffic_class),
      is_stream_(spec.traits_of(spec.flows[flow]).is_stream()),
      ports_(spec, keys_.traced()) {}

Time FlowTracer::now() const { return rank_->now(); }

bool FlowTracer::carries_traced(std::uint32_t connection) const {
    return keys_.carries_traced(connection, rank_->here);
}

void FlowTracer::before(const Event& event) {
    is_sender_timer_ = kind_of(event) == Kind::sender_timer;
    is_other_message_ = is_packet(event) && keys_.carries_traced(event.connection, event.source) && !is_traced(event);
    if (!is_packet(event) || !is_traced(event)) return;
    delivered_before_ = rank_->totals().packets_delivered;
    if (event.sender == event.target) {
        const auto waited = std::ranges::find_if(downloading_, [&](const Journey& each) { return each.is_of(event); });
        if (waited != downloading_.end()) {
            arriving_.emplace(std::move(*waited)).path.spend(Cause::node_bandwidth, now());
            downloading_.erase(waited);
        }
    } else {
        const auto [first, end] = on_wire_.equal_range({event.time, event.target});
        const auto sent = std::find_if(first, end, [&](const auto& entry) { return entry.second.is_of(event); });
        if (sent != end) arriving_ = std::move(on_wire_.extract(sent).mapped());
    }
    if (!arriving_) arriving_ = adopt(event);
}

Journey FlowTracer::adopt(const Packet& packet) const {
    if (is_data(packet)) throw std::logic_error("the tracer has lost a packet");
    CriticalPath path = last_action_;
    path.hold_sender(Cause::window, now(), work_);
    return {.packet = packet, .path = std::move(path), .came_at = now()};
}

void FlowTracer::after(const Event&) {
    is_sender_timer_ = is_other_message_ = false;
    latest_request_.reset();
    if (!arriving_) return;
    Journey journey = std::move(*arriving_);
    arriving_.reset();
    if (rank_->totals().packets_delivered == delivered_before_) return downloading_.push_back(std::move(journey));
    note_delivery(std::move(journey));
}

void FlowTracer::note_delivery(Journey journey) {
    if (journey.packet.is_reply()) {
        last_reply_ = std::move(journey.path);
        return;
    }
    under_way_ -= is_data(journey.packet);
    last_arrival_ = std::move(journey.path);
    if (!whole_) route_ = std::move(journey.ports);
    if (!journey.packet.has_payload()) return;
    least_rate_ = journey.least_rate;
    overhead_bytes_ = journey.overhead_bytes;
}

void FlowTracer::on_start(FlowKey flow, std::uint32_t connection, BitRate least_rate) {
    if (flow != key() || std::exchange(has_started_, true)) return;
    keys_.set_carrier(connection, rank_->here);
    last_action_ = {.at = now()};
    least_rate_ = least_rate;
    if (const auto asked = latest_request_; asked && asked->connection == connection)
        on_turn_request(connection, asked->port, asked->due);
}

void FlowTracer::on_timeout(std::uint32_t connection) {
    if (carries_traced(connection)) last_timeout_ = last_action_ = timed_out(now());
}

void FlowTracer::on_more_data(std::uint32_t connection) {
    if (carries_traced(connection)) last_action_.hold_sender(Cause::application, now(), work_);
}

void FlowTracer::on_message_end(FlowKey flow) {
    if (flow == key()) keys_.clear_carrier();
}

CriticalPath FlowTracer::timed_out(Time until) const {
    CriticalPath path = last_reply_.at > last_action_.at ? last_reply_ : last_action_;
    path.end_round_trip(Cause::recovery, work_);
    path.spend(Cause::timeout, until);
    return path;
}

void FlowTracer::on_whole(FlowKey flow) {
    if (flow != key() || whole_ || (!arriving_ && !last_arrival_)) return;
    whole_ = cause_at_receiver();
    if (arriving_) route_ = arriving_->ports;
}

void FlowTracer::on_turn_request(std::uint32_t connection, PortId port, Time due) {
    if (!carries_traced(connection)) {
        latest_request_ = {connection, port, due};
        return;
    }
    // Whatever has made it ask, a sender that is not due yet is held by the pace of its last packet.
    CriticalPath path = due > now() ? last_action_ : cause_at_sender();
    path.hold_sender(Cause::pacing, due, work_);
    ports_.request_turn(port, std::move(path));
}

void FlowTracer::on_turn(std::uint32_t connection) {
    latest_request_.reset();
    if (carries_traced(connection)) turn_ = ports_.take_turn(now());
}

CriticalPath FlowTracer::cause_at_sender() {
    if (turn_ && turn_->at == now()) return *turn_;
    if (last_action_.at == now()) return last_action_;
    if (arriving_) return arriving_->path;
    // What is neither a reply nor a timer is a driver that opens the window, or another message's packet.
    CriticalPath path = last_action_;
    path.hold_sender(is_sender_timer_ ? Cause::pacing : Cause::window, now(), work_);
    return path;
}

CriticalPath FlowTracer::cause_at_receiver() const {
    if (arriving_) return arriving_->path;
    if (!last_arrival_) throw std::logic_error("the tracer has missed how a receiver heard of its flow");
    // A packet that an earlier message had lost may have taken a timeout.
    const bool follows_timeout = is_other_message_ && last_timeout_ && last_timeout_->at > last_arrival_->at;
    CriticalPath path = follows_timeout ? *last_timeout_ : *last_arrival_;
    path.spend(is_other_message_ ? Cause::recovery : Cause::receiver, now());
    return path;
}

Journey FlowTracer::take_or_begin(const Packet& packet) {
    if (arriving_ && arriving_->is_of(packet)) return *std::exchange(arriving_, std::nullopt);
    if (packet.source != rank_->here || (packet.is_reply() && !arriving_ && !last_arrival_)) return adopt(packet);
    if (packet.is_reply()) return {.packet = packet, .path = cause_at_receiver(), .came_at = now()};

    const bool is_resent = packet.has(flag::retransmitted);
    const Cause held_by = is_resent ? Cause::recovery : work_.first_copies == Time{} ? Cause::handshake : Cause::window;
    // A timer that resends without a timeout, as for a probe of the tail, has waited to tell a loss and not to pace.
    if (is_resent && is_sender_timer_ && !turn_) last_action_.hold_sender(Cause::recovery, now(), work_);
    last_action_ = cause_at_sender();
    last_action_.end_round_trip(held_by, work_);
    turn_.reset();
    if (packet.has_payload()) {
        // Without a route there is no rate, and the packet takes the least time.
        const Time needs = least_rate_ == BitRate{} ? Time{1} : wire_time(packet.bytes + overhead_bytes_, least_rate_);
        (is_resent ? work_.resent : work_.first_copies) += needs;
    }
    under_way_ += is_data(packet);
    return {.packet = packet, .path = last_action_, .came_at = now()};
}

Journey& FlowTracer::at_port(PortId port, const Packet& packet) {
    Journey* const waiting = ports_.find(port, packet);
    return waiting ? *waiting : ports_.enter(port, take_or_begin(packet));
}

void FlowTracer::on_arrival(PortId port, const Packet& packet) {
    if (is_traced(packet)) ports_.enter(port, take_or_begin(packet));
}

void FlowTracer::on_departure(const Departure& departure, const Packet& packet) {
    if (packet.traffic_class() == traffic_class_ && !packet.has(flag::control) && packet.source != rank_->here)
        ports_.pause_origins.on_departure(departure.port, packet.time);
    const bool is_own = is_traced(packet);
    if (is_own) {
        Journey journey = ports_.depart(at_port(departure.port, packet), departure);
        if (!last_arrival_ && !packet.is_reply() && journey.ports.size() > route_.size()) route_ = journey.ports;
        const std::pair arrival(departure.arrival, rank_->spec.peer_of(departure.port));
        last_departed_ = on_wire_.emplace(arrival, std::move(journey));
    }
    ports_.note_sending(now(), departure, is_own ? key() : FlowKeys::flow_of(packet, *rank_));
}

void FlowTracer::on_mark(PortId port, const Packet& packet) {
    if (is_traced(packet)) ++ports_.hop(port, at_port(port, packet)).marks;
}

void FlowTracer::on_trim(PortId port, const Packet& packet) {
    if (!is_traced(packet)) return;
    Journey& journey = at_port(port, packet);
    ++ports_.hop(port, journey).trims;
    journey.packet.bytes = std::min<std::uint16_t>(packet.bytes, small_packet_bytes);
    journey.packet.flags |= flag::trimmed | flag::control;
}

void FlowTracer::on_wire_loss(const Packet& packet) {
    if (is_traced(packet)) lost_on_wire_ = std::move(on_wire_.extract(last_departed_).mapped());
}

void FlowTracer::on_drop(PortId port, const Packet& packet) {
    if (!is_traced(packet)) return;
    if (port == none) {
        take_or_begin(packet);
        ++node_drops_[rank_->here];
    } else {
        const Journey journey = lost_on_wire_ ? *std::exchange(lost_on_wire_, std::nullopt)
                                              : ports_.remove(port, at_port(port, packet), now());
        HopTrace& hop = ports_.hop(port, journey);
        ++(packet.has_payload() || packet.is_reply() ? hop.drops : hop.header_drops);
    }
    under_way_ -= is_data(packet);
}

void FlowTracer::on_buffered(PortId upstream, PortId port, const Packet& packet, std::int64_t bytes) {
    if (packet.traffic_class() == traffic_class_)
        ports_.pause_origins.on_buffered(upstream, port, FlowKeys::flow_of(packet, *rank_), bytes);
}

void FlowTracer::on_frame(const Departure& departure, std::uint8_t traffic_class, bool pauses) {
    if (departure.free_at > departure.start) ports_.note_sending(now(), departure, no_flow);
    if (pauses && traffic_class == traffic_class_) ports_.pause_origins.on_frame(departure.port ^ 1, departure.arrival);
}

void FlowTracer::on_pause(PortId port, std::uint8_t traffic_class) {
    if (traffic_class == traffic_class_) ports_.begin_pause(port, now());
}

void FlowTracer::on_pause_end(PortId port, std::uint8_t traffic_class) {
    if (traffic_class == traffic_class_) ports_.end_pause(port, now());
}

/// A flow that is stuck is followed to the end of the run, and one that is moving to its latest arrival.
CriticalPath FlowTracer::unfinished_path(const FlowResult& result, Time end, bool awaits_reply) {
    if (result.gave_up != sim::never) return last_action_;
    const std::optional<CriticalPath> waiting = ports_.end_waits(end);
    const bool is_moving = !on_wire_.empty() || !downloading_.empty();
    if (waiting && !(is_moving && last_arrival_)) return *waiting;
    if (!is_moving && awaits_reply) return timed_out(std::max({end, last_action_.at, last_reply_.at}));
    return last_arrival_ && (is_moving || is_stream_ || last_arrival_->at > last_action_.at) ? *last_arrival_
                                                                                             : last_action_;
}

FlowTrace FlowTracer::finish(const FlowResult& result, Time end, bool awaits_reply) {
    if (!has_started_ || (result.finish != sim::never && !whole_))
        throw std::logic_error("the tracer has missed the start or the end of its flow");
    CriticalPath path = whole_ ? *whole_ : unfinished_path(result, end, awaits_reply);
    path.end_trip();
    FlowTrace trace{.result = result,
                    .until = path.at,
                    .parts = path.parts,
                    .path = route_,
                    .hops = ports_.hops(false),
                    .reply_hops = ports_.hops(true)};
    for (const auto& [node, packets] : node_drops_) trace.node_drops.push_back({node, packets});
    add_blame(trace, ChargeTree::sums_of(path.charges), keys_, ports_.pause_origins);
    return trace;
}

}  // namespace fmsim::models
