#include <fmsim/models/wire_time.h>

#include "models/transport/rdma/rdma.h"

namespace fmsim::models {
namespace {

using Probe = RdmaSender::Probe;

/// 4 ms, or on a long or slow route what that is to a datacenter's of 1 Gbps: round trips, and hundreds of packets.
Time default_timeout(const Route& route, std::uint64_t payload_bytes) {
    const Time round_trips = route.base_rtt == sim::never ? Time{} : 4 * std::min(route.base_rtt, sim::max_time / 8);
    const Time queueing = std::min<Time>(sending_time(400 * payload_bytes, route.least_rate), std::chrono::hours(1));
    return std::max({Time(std::chrono::milliseconds(4)), round_trips, queueing});
}

}  // namespace

void Rdma::on_start(Sender& sender, Source& source, const Route& route) const {
    sender.open(source, route);
    sender.timeout = timeout_ != Time{} ? timeout_ : default_timeout(route, traits_.payload_bytes);
    sender.paced_until = source.now();
    sender.tell_control(source, &CongestionControlType::on_start);
    offer(sender, source);
}

void Rdma::on_data(Sender& sender, Source& source) const {
    sender.resume(source);
    // Time without data earns no place ahead of the NIC's other senders.
    if (!source.waits_for_turn()) sender.paced_until = std::max(sender.paced_until, source.now());
    offer(sender, source);
}

void Rdma::on_reply(Sender& sender, Source& source, const Packet& packet) const {
    if (packet.type() == cnp) {
        sender.tell_control(source, &CongestionControlType::on_notification);
    } else if (Sender::accepts(source, packet.sequence) && take_ack(sender, source, packet)) {
        return source.close();
    }
    offer(sender, source);
}

/// Returns whether the flow is complete.
[[gnu::always_inline]] inline bool Rdma::take_ack(Sender& sender, Source& source, const Packet& packet) {
    // Going back at full rate can lose the same packet every time. Then NAKs are ignored, and the timer takes over:
    // its probe meets an empty queue, or the sender gives up.
    constexpr std::uint32_t most_fruitless_returns = 64;
    if (packet.sequence > source.acked()) sender.fruitless_returns = 0;
    if (sender.fruitless_returns >= most_fruitless_returns) return false;
    Connection& connection = sender.connection;
    const Time now = source.now();
    const Time rtt = now - packet.sent_at;
    connection.smoothed_rtt += (rtt - connection.smoothed_rtt) / (connection.smoothed_rtt == Time{} ? 1 : 8);
    if (connection.base_rtt == Time{}) connection.base_rtt = rtt;
    const std::uint64_t newly_acked_bytes = sender.acknowledge(source, packet.sequence);
    if (source.is_done()) return true;
    // An answer to the probe shows that what went before it is lost. One to an earlier packet shows that it was only
    // late, as it is behind a long pause, and nothing need be resent.
    const bool answers_probe = sender.probe == Probe::sent && packet.sent_at >= sender.timed_out_at;
    const bool shows_loss = packet.type() == nak && packet.sent_at >= sender.went_back_at;
    sender.probe = Probe::no;
    sender.next = std::max(sender.next, source.acked());
    if (answers_probe || shows_loss) {
        sender.next = source.acked();
        sender.went_back_at = now;
        ++sender.fruitless_returns;
    }
    if (shows_loss) sender.tell_control(source, &CongestionControlType::on_loss);
    sender.deadline = source.acked() == sender.next ? sim::never : now + sender.timeout;
    sender.tell_control(source, packet, newly_acked_bytes, sender.next - source.acked(), 0);
    return false;
}

void Rdma::on_timer(Sender& sender, Source& source) const {
    sender.run_control_timer(source);
    if (sender.deadline <= source.now()) {
        sender.deadline = sim::never;
        // A flow that waits for its turn is not stuck: its next packet will restart the timer, and show any loss.
        if (!source.waits_for_turn() || (sender.probe == Probe::no && !source.is_paused())) {
            if (sender.count_timeout(source)) return source.close();
            if (sender.timeouts == 1) sender.tell_control(source, &CongestionControlType::on_timeout);
            sender.probe = Probe::due;
            sender.timed_out_at = source.now();
        }
    }
    offer(sender, source);
}

[[gnu::always_inline]] inline bool Rdma::can_send(const Sender& sender, const Source& source) const {
    if (sender.probe != Probe::no) return sender.probe == Probe::due;
    return (sender.next < source.sent() || Sender::has_new_data(source, most_outstanding_)) &&
           sender.window_allows(sender.next - source.acked());
}

/// Puts the flow in line at its NIC if it has something to send, and sees to its timers.
void Rdma::offer(Sender& sender, Source& source) const {
    sender.keep_to_hold();
    const bool is_in_line =
        source.waits_for_turn() || (can_send(sender, source) && source.request_turn(sender.paced_until));
    if (!is_in_line && sender.deadline == sim::never && source.acked() < source.packets())
        sender.deadline = source.now() + sender.backed_off(sender.timeout);
    sender.arm(source);
}

void Rdma::on_turn(Sender& sender, Source& source, const Turn& link) const {
    if (!can_send(sender, source)) return offer(sender, source);
    const Time now = source.now();
    const bool is_probe = sender.probe == Probe::due;
    if (is_probe) sender.probe = Probe::sent;
    const Packet packet = sender.data(source, is_probe ? source.acked() : sender.next++);
    // A flow at the line rate follows the line when that changes.
    Connection& connection = sender.connection;
    const auto line_rate = static_cast<double>(link.rate.bits_per_second);
    if (connection.line_rate != link.rate) [[unlikely]] {
        if (connection.pacing_rate >= static_cast<double>(connection.line_rate.bits_per_second))
            connection.pacing_rate = std::max(connection.pacing_rate, line_rate);
        connection.line_rate = link.rate;
    }
    sender.pace(now, packet.bytes + link.overhead_bytes);
    if (is_probe || sender.deadline == sim::never) sender.deadline = now + sender.backed_off(sender.timeout);
    const Time sent = source.send_in_turn(packet);
    if (connection.pacing_rate >= line_rate) sender.paced_until = std::min(sender.paced_until, sent);
    offer(sender, source);
}

void Rdma::on_hold(Sender& sender, Source& source, const Hold& hold) const {
    sender.hold(hold);
    offer(sender, source);
}

bool Rdma::is_possible(const Sender& sender, const Source& source) const {
    return sender.is_possible(source, most_outstanding_) && source.acked() <= sender.next &&
           sender.next <= source.sent() && !source.is_done() && sender.probe <= Probe::sent &&
           sender.timeout > Time{} && sender.timeout <= sim::max_time;
}

void RdmaSender::fields(Fields& field) {
    ControlledSender::fields(field);
    field.time("timeout", timeout);
    field("next", next);
    field.time("went_back_at", went_back_at);
    field("fruitless_returns", fruitless_returns);
    field("probe", probe);
    field.time("timed_out_at", timed_out_at);
}

}  // namespace fmsim::models
