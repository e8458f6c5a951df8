#include "models/transport/tcp/tcp.h"

namespace fmsim::models {
namespace {

using namespace std::chrono_literals;

/// RFC 6298, rules 2.1 and 5.7, and section 4.
constexpr Time first_timeout = 1s;
constexpr Time timeout_after_lost_syn = 3s;
constexpr Time clock_granularity = 1us;
/// Linux resends a SYN so many more times before it doubles the wait.
constexpr std::uint32_t linear_syn_timeouts = 4;

std::uint64_t arrived(const TcpSender& sender, const Source& source) {
    return source.acked() + sender.board.sacked().size() + sender.arrived_early;
}

/// Calls the control through `tell`, and notes whether it sets a pacing rate of its own.
[[gnu::always_inline]] inline void watching_pace(TcpSender& sender, auto tell) {
    const double rate = sender.connection.pacing_rate;
    tell();
    if (sender.is_refined() && sender.connection.pacing_rate != rate) sender.refined().control_paces = true;
}

[[gnu::always_inline]] inline void arm(TcpSender& sender, Source& source, Time also = sim::never) {
    if (sender.is_refined()) also = std::min({also, sender.refined().rack.timer(), sender.refined().probe.due});
    sender.arm(source, also);
}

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
    sender.connection.window = first_window();
    if (uses_ != Refinements{}) sender.refinements.emplace_back();
    if (traits_.has_handshake && !route.is_way_back) return send_syn(sender, source);
    // The connection is taken to be open already, and so to know its round trip.
    if (sender.connection.base_rtt != Time{}) measure(sender, source, sender.connection.base_rtt);
    establish(sender, source);
}

void Tcp::on_data(Sender& sender, Source& source) const {
    if (!sender.established) return;
    sender.resume(source);
    if (sender.is_refined()) refine_resumption(sender, source);
    send_what_fits(sender, source);
}

void Tcp::send_syn(Sender& sender, Source& source) const {
    sender.deadline = sim::never;
    if (!source.wait_for_room()) source.send(make_syn(sender, source));
    sender.arm(source);
}

Packet Tcp::make_syn(Sender& sender, Source& source) const {
    const std::uint32_t undoubled = uses_.linux_timer ? std::min(sender.timeouts, linear_syn_timeouts) : 0;
    sender.timeouts -= undoubled;
    sender.deadline = source.now() + sender.backed_off(sender.timeout);
    sender.timeouts += undoubled;
    return source.packet(syn, header_bytes);
}

void Tcp::on_syn_ack(Sender& sender, Source& source, const Packet& packet) const {
    if (sender.established) return;
    if (uses_.linux_timer) {
        measure_as_linux(sender, source, source.now() - packet.sent_at);
        // RFC 6928, section 2: the first window outlasts one lost SYN.
        if (std::exchange(sender.timeouts, 0) > 1) sender.connection.window = sender.connection.payload_bytes;
    } else if (sender.timeouts == 0) {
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
    watching_pace(sender, [&] { sender.tell_control(source, &CongestionControlType::on_start); });
    if (sender.is_refined()) {
        sender.refined().use.restart(sender.refined().last_sent_at = source.now());
        set_pacing_rate(sender);
    }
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
    const std::uint64_t arrived_before = arrived(sender, source), losses_before = board.losses();
    AckNews news{.advances = packet.sequence > source.acked()};
    news.fills_resent_hole = news.advances && board.first_is_resent();
    if (!sack_) count_early_arrivals(sender, source, packet.sequence);
    if (news.advances) {
        newly_acked_bytes = take_new_ack(sender, source, packet);
        if (source.is_done()) return source.close();
    } else if (!sack_ && source.sent() > source.acked() &&
               (sender.connection.recovering || source.acked() >= sender.recovery_point)) {
        if (board.count_duplicate() >= Scoreboard::duplicate_threshold) board.declare_lost_below(source.acked() + 1);
    }
    for (const Range sack : source.context().options<Range>(packet)) {
        if (board.sack({sack.first, std::min(sack.end, source.sent())}) && !uses_.rack)
            board.apply_duplicate_threshold();
    }
    if (packet.type() == ack_of_loss && source.acked() < source.sent()) [[unlikely]] {
        // Where the copy that was trimmed is a resent one, the scoreboard would leave it to the timer.
        if (board.first_is_resent() && packet.has(flag::retransmitted))
            source.send(make_data(sender, source, source.acked()));
        board.declare_lost_below(source.acked() + 1);
    }
    if (sender.is_refined()) {
        news.arrived = std::max(arrived(sender, source), arrived_before) - arrived_before;
        refine_news(sender, source, packet, news);
    }
    const bool recovered = sender.connection.recovering && source.acked() >= sender.recovery_point;
    // The acknowledgement that ends a recovery is still part of it, and must not grow the window by all that it covers.
    watching_pace(sender, [&] {
        Ack told = sender.news_of(source, packet, newly_acked_bytes, board.pipe(source.sent()));
        told.newly_lost_bytes = (board.losses() - losses_before) * traits_.payload_bytes;
        sender.tell_control(source, packet, told, board.sacked().size() + sender.arrived_early);
    });
    if (recovered) {
        sender.connection.recovering = false;
        if (sender.is_refined()) refine_recovery_end(sender);
    }
    if (board.first_is_lost() && source.acked() >= sender.recovery_point) begin_recovery(sender, source);
    if (sender.is_refined()) refine_window(sender, source, news);
    send_what_fits(sender, source);
}

[[gnu::always_inline]] inline std::uint64_t Tcp::take_new_ack(Sender& sender, Source& source,
                                                              const Packet& packet) const {
    // Karn's rule: the answer to a resent copy is not timed.
    if (packet.sequence > sender.timed_from && !packet.has(flag::retransmitted) && !uses_.linux_timer)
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

void Tcp::begin_recovery(Sender& sender, Source& source) const {
    Connection& connection = sender.connection;
    const Connection before = connection;
    sender.tell_control(source, &CongestionControlType::on_loss);
    if (sender.is_refined()) refine_recovery_start(sender, source, before);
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
    watching_pace(sender, [&] { sender.run_control_timer(source); });
    if (sender.is_refined()) run_refined_timers(sender, source);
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
    if (sender.is_refined()) refine_timeout(sender, source);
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
                                          (connection.recovering && !uses_.rack && board.suspect_next_hole()));
}

void Tcp::send_what_fits(Sender& sender, Source& source) const {
    sender.keep_to_hold();
    Time next_send = sim::never;
    while (has_packet_to_send(sender, source)) {
        if (sender.paced_until > source.now()) {
            sender.connection.window_limited = true;
            next_send = sender.paced_until;
            break;
        }
        if (source.wait_for_room() || (uses_.small_queues && waits_for_small_queue(sender, source))) break;
        source.send(make_next(sender, source));
    }
    if (uses_.window_validation) {
        note_window_use(sender, source);
        sender.keep_to_hold();
    } else if (source.persists() && source.sent() == source.packets()) {
        // Else slow start would end with a message's last packet, and leave the next of that size a round trip short.
        sender.most_used = std::max(sender.most_used, source.sent() - source.acked());
        sender.connection.window_limited |= is_near_use(sender.connection, sender.most_used);
    }
    if (uses_.small_queues && source.waits_for_turn())
        sender.connection.window_limited |= is_near_use(sender.connection, source.sent() - source.acked());
    arm(sender, source, next_send);
}

void Tcp::on_turn(Sender& sender, Source& source, const Turn&) const {
    if (!sender.established) {
        source.send_in_turn(make_syn(sender, source));
        return sender.arm(source);
    }
    const auto is_ready = [&] { return has_packet_to_send(sender, source) && sender.paced_until <= source.now(); };
    const bool probes = sender.is_refined() && std::exchange(sender.refined().probe.waits_for_turn, false);
    if ((std::exchange(sender.resend_is_due, false) && sender.board.has_resend()) || is_ready()) {
        source.send_in_turn(make_next(sender, source));
    } else if (probes && source.acked() < source.sent()) {
        source.send_in_turn(make_probe(sender, source));
    }
    if (sender.is_refined()) sender.refined().pushed = 0;
    if (is_ready()) source.request_turn(source.now());
    send_what_fits(sender, source);
}

void Tcp::on_hold(Sender& sender, Source& source, const Hold& hold) const {
    sender.hold(hold);
    if (sender.established) send_what_fits(sender, source);
}

[[gnu::always_inline]] inline Packet Tcp::make_next(Sender& sender, Source& source) const {
    return make_data(sender, source, sender.board.has_resend() ? sender.board.take_resend() : source.sent());
}

[[gnu::always_inline]] inline Packet Tcp::make_data(Sender& sender, Source& source, std::uint64_t number) const {
    const Packet packet = sender.data(source, number);
    if (sender.connection.pacing_rate > 0) sender.pace(source.now(), packet.bytes);
    if (sender.deadline == sim::never) sender.deadline = source.now() + sender.backed_off(sender.timeout);
    if (sender.is_refined()) refine_send(sender, source, packet);
    return packet;
}

/// RFC 8985, section 7.3: new data if there is any, and else the last packet again.
Packet Tcp::make_probe(Sender& sender, Source& source) const {
    const bool is_resend = !Sender::has_new_data(source, most_outstanding_);
    const std::uint64_t number = source.sent() - is_resend;
    sender.refined().probe = {.sent_at = source.now(), .end = number + 1, .is_resend = is_resend};
    return make_data(sender, source, number);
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
    if (sender.refinements.size() != (uses_ == Refinements{} ? 0 : 1)) return false;
    if (sender.is_refined()) {
        const RefinedSender& refined = sender.refinements.front();
        const bool may_probe = uses_.tail_loss_probe && source.acked() < source.sent();
        if (uses_.rack ? !refined.rack.is_of(source) : refined.rack.timer() != sim::never) return false;
        if (refined.probe.end > source.sent() || (refined.probe.due != sim::never && !may_probe)) return false;
    }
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
    field("most_used", most_used);
    field("scoreboard", board);
    field("refinements", refinements);
}

}  // namespace fmsim::models
