#include "models/transport/tcp/tcp.h"

namespace fmsim::models {
namespace {

using namespace std::chrono_literals;

/// RFC 6298, rules 2.1 and 5.7, and section 4.
constexpr Time first_timeout = 1s;
constexpr Time timeout_after_lost_syn = 3s;
constexpr Time clock_granularity = 1us;

/// Each acknowledgement tells of one packet's arrival. Those that it covers beyond that were told of by duplicates.
void count_early_arrivals(TcpSender& sender, const Source& source, std::uint64_t acked) {
    if (acked > source.acked()) {
        sender.arrived_early -= std::min(sender.arrived_early, acked - source.acked() - 1);
    } else if (source.acked() + sender.arrived_early + 1 < source.sent()) {
        ++sender.arrived_early;
    }
}

}  // namespace

void Tcp::on_start(Sender& sender, Source& source, const Route& route) const {
    sender.open(source, route);
    sender.timeout = std::max(first_timeout, min_rto_);
    sender.connection.window = static_cast<double>(initial_cwnd_) * traits_.payload_bytes;
    if (traits_.has_handshake) return send_syn(sender, source);
    // The connection is taken to be open already, and so to know its round trip.
    if (sender.connection.base_rtt != Time{}) measure(sender, source, sender.connection.base_rtt);
    establish(sender, source);
}

void Tcp::on_data(Sender& sender, Source& source) const {
    if (!sender.established) return;
    sender.resume(source);
    send_what_fits(sender, source);
}

void Tcp::send_syn(Sender& sender, Source& source) {
    sender.deadline = sim::never;
    if (!source.wait_for_room()) source.send(make_syn(sender, source));
    sender.arm(source);
}

Packet Tcp::make_syn(Sender& sender, Source& source) {
    sender.deadline = source.now() + sender.backed_off(sender.timeout);
    return source.packet(syn, header_bytes);
}

void Tcp::on_syn_ack(Sender& sender, Source& source, const Packet& packet) const {
    if (sender.established) return;
    if (sender.timeouts == 0) {
        measure(sender, source, source.now() - packet.sent_at);
    } else {
        // RFC 5681, section 3.1: after a lost SYN the first window is one packet.
        sender.timeout = std::max(sender.timeout, timeout_after_lost_syn);
        sender.connection.window = sender.connection.payload_bytes;
        sender.timeouts = 0;
    }
    establish(sender, source);
}

void Tcp::establish(Sender& sender, Source& source) const {
    sender.established = true;
    sender.deadline = sim::never;
    sender.tell_control(source, &CongestionControlType::on_start);
    send_what_fits(sender, source);
}

void Tcp::measure(Sender& sender, const Source& source, Time rtt) const {
    Time& smoothed = sender.connection.smoothed_rtt;
    if (smoothed == Time{}) {
        smoothed = rtt;
        sender.rtt_variation = rtt / 2;
        if (sender.connection.base_rtt == Time{}) sender.connection.base_rtt = rtt;
    } else {
        sender.rtt_variation += (std::chrono::abs(smoothed - rtt) - sender.rtt_variation) / 4;
        smoothed += (rtt - smoothed) / 8;
    }
    const Time margin = std::clamp(sender.rtt_variation, clock_granularity / 4, sim::max_time / 16) * 4;
    sender.timeout = std::max(min_rto_, smoothed + margin);
    sender.timed_from = source.sent();
}

void Tcp::on_reply(Sender& sender, Source& source, const Packet& packet) const {
    if (packet.type() == syn_ack) [[unlikely]]
        return on_syn_ack(sender, source, packet);
    if (!Sender::accepts(source, packet.sequence)) return;
    Scoreboard& board = sender.board;
    std::uint64_t newly_acked_bytes = 0;
    if (!sack_) count_early_arrivals(sender, source, packet.sequence);
    if (packet.sequence > source.acked()) {
        newly_acked_bytes = take_new_ack(sender, source, packet);
        if (source.is_done()) return source.close();
    } else if (!sack_ && source.sent() > source.acked() &&
               (sender.connection.recovering || source.acked() >= sender.recovery_point)) {
        if (board.count_duplicate() >= Scoreboard::duplicate_threshold) board.declare_lost_below(source.acked() + 1);
    }
    for (const Range sack : source.context().options<Range>(packet))
        board.sack({sack.first, std::min(sack.end, source.sent())});
    if (packet.type() == ack_of_loss && source.acked() < source.sent()) [[unlikely]] {
        // Where the copy that was trimmed is a resent one, the scoreboard would leave it to the timer.
        if (board.first_is_resent() && packet.has(flag::retransmitted))
            source.send(make_data(sender, source, source.acked()));
        board.declare_lost_below(source.acked() + 1);
    }
    const bool recovered = sender.connection.recovering && source.acked() >= sender.recovery_point;
    // The acknowledgement that ends a recovery is still part of it, and must not grow the window by all that it covers.
    sender.tell_control(source, packet, newly_acked_bytes, board.pipe(source.sent()),
                        board.sacked().size() + sender.arrived_early);
    if (recovered) sender.connection.recovering = false;
    if (board.first_is_lost() && source.acked() >= sender.recovery_point) begin_recovery(sender, source);
    send_what_fits(sender, source);
}

[[gnu::always_inline]] inline std::uint64_t Tcp::take_new_ack(Sender& sender, Source& source,
                                                              const Packet& packet) const {
    // Karn's rule: the answer to a resent copy is not timed.
    if (packet.sequence > sender.timed_from && !packet.has(flag::retransmitted))
        measure(sender, source, source.now() - packet.sent_at);
    const std::uint64_t bytes = sender.acknowledge(source, packet.sequence);
    sender.board.acknowledge(packet.sequence);
    const Time earlier_deadline =
        std::exchange(sender.deadline, source.acked() == source.sent() ? sim::never : source.now() + sender.timeout);
    if (sack_) return bytes;
    // RFC 6582: an acknowledgement of part of the window shows the next loss. Only the first restarts the timer, as
    // after many losses slow start is quicker than a round trip for each.
    if (sender.connection.recovering && source.acked() < sender.recovery_point) {
        sender.board.declare_lost_below(source.acked() + 1);
        if (std::exchange(sender.partly_recovered, true)) sender.deadline = earlier_deadline;
    } else {
        sender.board.forget_duplicates();
    }
    return bytes;
}

void Tcp::begin_recovery(Sender& sender, Source& source) {
    Connection& connection = sender.connection;
    sender.tell_control(source, &CongestionControlType::on_loss);
    connection.window = std::min(connection.window, connection.threshold);
    connection.recovering = true;
    sender.partly_recovered = false;
    sender.recovery_point = source.sent();
    // The first retransmission does not wait for the window, and restarts the timer as RFC 6675, section 6, allows: on
    // a steady path the timeout is little more than the round trip that its answer needs.
    if (sender.board.has_resend()) {
        sender.resend_is_due = source.wait_for_room();
        if (!sender.resend_is_due) source.send(make_next(sender, source));
    }
    sender.deadline = source.now() + sender.timeout;
}

void Tcp::on_timer(Sender& sender, Source& source) const {
    sender.run_control_timer(source);
    if (sender.deadline <= source.now()) {
        if (sender.count_timeout(source)) return source.close();
        if (!sender.established) return send_syn(sender, source);
        time_out(sender, source);
    }
    if (sender.established) {
        send_what_fits(sender, source);
    } else {
        sender.arm(source);
    }
}

void Tcp::time_out(Sender& sender, Source& source) const {
    if (sender.timeouts == 1) sender.tell_control(source, &CongestionControlType::on_timeout);
    sender.connection.window = sender.connection.payload_bytes;
    sender.connection.recovering = false;
    // Without SACK, packets resent needlessly bring duplicates of the last acknowledgement: RFC 6582, section 4.
    sender.recovery_point = source.sent() + !sack_;
    sender.board.lose_all(source.sent());
    sender.deadline = sim::never;
}

/// Also tells the congestion control whether it is the window that holds the sender back.
[[gnu::always_inline]] inline bool Tcp::has_packet_to_send(Sender& sender, const Source& source) const {
    Connection& connection = sender.connection;
    Scoreboard& board = sender.board;
    connection.window_limited = !sender.window_allows(board.pipe(source.sent()));
    return !connection.window_limited && (board.has_resend() || Sender::has_new_data(source, most_outstanding_) ||
                                          (connection.recovering && board.suspect_next_hole()));
}

void Tcp::send_what_fits(Sender& sender, Source& source) const {
    sender.keep_to_hold();
    while (has_packet_to_send(sender, source)) {
        if (sender.paced_until > source.now()) {
            sender.connection.window_limited = true;
            return sender.arm(source, sender.paced_until);
        }
        if (source.wait_for_room()) break;
        source.send(make_next(sender, source));
    }
    sender.arm(source);
}

void Tcp::on_turn(Sender& sender, Source& source, const Turn&) const {
    if (!sender.established) {
        source.send_in_turn(make_syn(sender, source));
        return sender.arm(source);
    }
    const auto is_ready = [&] { return has_packet_to_send(sender, source) && sender.paced_until <= source.now(); };
    if ((std::exchange(sender.resend_is_due, false) && sender.board.has_resend()) || is_ready())
        source.send_in_turn(make_next(sender, source));
    if (is_ready()) source.request_turn(source.now());
    send_what_fits(sender, source);
}

void Tcp::on_hold(Sender& sender, Source& source, const Hold& hold) const {
    sender.hold(hold);
    if (sender.established) send_what_fits(sender, source);
}

[[gnu::always_inline]] inline Packet Tcp::make_next(Sender& sender, Source& source) {
    return make_data(sender, source, sender.board.has_resend() ? sender.board.take_resend() : source.sent());
}

[[gnu::always_inline]] inline Packet Tcp::make_data(Sender& sender, Source& source, std::uint64_t number) {
    const Packet packet = sender.data(source, number);
    if (sender.connection.pacing_rate > 0) sender.pace(source.now(), packet.bytes);
    if (sender.deadline == sim::never) sender.deadline = source.now() + sender.backed_off(sender.timeout);
    return packet;
}

SenderStatus Tcp::status(const Sender& sender, const Source& source) const {
    const RangeSet& sacked = sender.board.sacked();
    const std::uint64_t payload = traits_.payload_bytes;
    const std::uint64_t short_by =
        sacked.at_or_above(source.packets() - 1) ? source.bytes_in(source.packets() - 1) + payload - source.bytes() : 0;
    SenderStatus status = sender.status();
    status.acked_bytes =
        std::min(status.acked_bytes + (sacked.size() + sender.arrived_early) * payload - short_by, source.bytes());
    return status;
}

bool Tcp::is_possible(const Sender& sender, const Source& source) const {
    return sender.is_possible(source, most_outstanding_) && sender.timeout >= min_rto_ &&
           sender.timeout <= sim::max_time && sender.board.is_of(source.acked(), source.sent());
}

void TcpSender::fields(Fields& field) {
    ControlledSender::fields(field);
    field.time("timeout", timeout);
    field.time("rtt_variation", rtt_variation);
    field("timed_from", timed_from);
    field("recovery_point", recovery_point);
    field("arrived_early", arrived_early);
    field("established", established);
    field("partly_recovered", partly_recovered);
    field("resend_is_due", resend_is_due);
    field("scoreboard", board);
}

}  // namespace fmsim::models
