// The steps of a sender that only the keys of Refinements bring about.
#include "models/transport/tcp/pacing.h"
#include "models/transport/tcp/tcp.h"

namespace fmsim::models {
namespace {

using namespace std::chrono_literals;

/// From the detection of a loss, by whatever means, until all that was sent by then is acknowledged.
bool is_repairing(const TcpSender& sender, const Source& source) { return source.acked() < sender.recovery_point; }

/// RFC 2883, section 5: the first block reports a duplicate if it is acknowledged, or lies within the second.
bool is_dsack(std::span<const Range> blocks, std::uint64_t acked) {
    return !blocks.empty() && (blocks[0].end <= acked || (blocks.size() > 1 && blocks[1].first <= blocks[0].first &&
                                                          blocks[0].end <= blocks[1].end));
}

void take_back_reduction(TcpSender& sender, const Source& source) {
    sender.refined().undo.restore(sender.connection);
    sender.refined().reduction.end();
    sender.connection.recovering = false;
    sender.recovery_point = source.acked();
    sender.board.forget_losses();
}

}  // namespace

void Tcp::measure_as_linux(Sender& sender, const Source& source, Time rtt) const {
    RefinedSender& refined = sender.refined();
    Time& smoothed = sender.connection.smoothed_rtt;
    if (smoothed == Time{}) {
        measure(sender, source, rtt);
    } else {
        // A round trip that falls is no reason to wait longer.
        const Time surprise = std::chrono::abs(smoothed - rtt) - sender.rtt_variation;
        sender.rtt_variation += surprise / (rtt < smoothed && surprise > Time{} ? 32 : 4);
        smoothed += (rtt - smoothed) / 8;
    }
    refined.round_variation = std::max(refined.round_variation, sender.rtt_variation);
    refined.held_variation = std::max(refined.held_variation, refined.round_variation);
    if (source.acked() > sender.timed_from) {
        refined.held_variation -= (refined.held_variation - std::exchange(refined.round_variation, {})) / 4;
        sender.timed_from = source.sent();
    }
    const Time margin = std::max(4 * std::min(refined.held_variation, sim::max_time / 16), min_rto_);
    sender.timeout = margin + std::min(smoothed, sim::max_time - margin);
}

void Tcp::refine_news(Sender& sender, Source& source, const Packet& packet, AckNews& news) const {
    RefinedSender& refined = sender.refined();
    const std::span<const Range> blocks = source.context().options<Range>(packet);
    const bool answers_resend = packet.has(flag::retransmitted);
    news.reports_duplicate = is_dsack(blocks, packet.sequence);
    if (uses_.linux_timer && news.arrived && !answers_resend) {
        measure_as_linux(sender, source, source.now() - packet.sent_at);
        if (sack_ && news.advances && sender.deadline != sim::never) sender.deadline = source.now() + sender.timeout;
    }
    if (uses_.undo) {
        if (packet.has(flag::ecn_echo)) refined.undo.cancel();
        if (answers_resend && news.arrived && !news.reports_duplicate) refined.undo.on_resend_arrived();
        // In fast recovery the other packets that were resent may be lost all the same.
        const bool was_late = news.fills_resent_hole && !answers_resend && refined.undo.was_only_late(packet.sent_at) &&
                              !(sender.connection.recovering && sender.board.first_is_resent());
        if (was_late || (news.reports_duplicate && refined.undo.on_duplicate(blocks[0].first)))
            take_back_reduction(sender, source);
    }
    if (uses_.rack) {
        if (news.reports_duplicate) refined.rack.on_duplicate(source);
        if (news.arrived) {
            const std::uint64_t end = news.advances || blocks.empty() ? source.acked() : blocks[0].end;
            refined.rack.on_arrival(packet, source.now(), end, sender.board.arrived_end());
        }
        news.shows_loss = detect_losses(sender, source);
    }
    if (refined.probe.sent_at != sim::never) settle_probe(sender, source, packet, news);
    if (uses_.window_validation) sender.connection.window_limited = refined.use.allows_growth(sender.connection);
}

bool Tcp::detect_losses(Sender& sender, const Source& source) {
    return sender.refined().rack.detect_losses(sender.board, source, sender.connection.smoothed_rtt,
                                               is_repairing(sender, source));
}

void Tcp::refine_window(Sender& sender, const Source& source, const AckNews& news) const {
    RefinedSender& refined = sender.refined();
    Connection& connection = sender.connection;
    if (refined.reduction.is_active()) {
        const double payload = connection.payload_bytes;
        const auto pipe = static_cast<double>(sender.board.pipe(source.sent()));
        connection.window =
            payload * refined.reduction.window(std::floor(connection.threshold / payload), pipe,
                                               static_cast<double>(news.arrived), news.advances && !news.shows_loss);
    }
    if (news.advances || !sender.board.sacked().empty()) schedule_probe(sender, source);
    set_pacing_rate(sender);
}

void Tcp::set_pacing_rate(Sender& sender) const {
    if (uses_.pacing && !sender.refined().control_paces)
        sender.connection.pacing_rate = rate_of_window(sender.connection);
}

void Tcp::refine_recovery_start(Sender& sender, const Source& source, const Connection& before) const {
    RefinedSender& refined = sender.refined();
    refined.probe = {};
    if (uses_.undo) refined.undo.begin(before, source.acked());
    if (!uses_.prr || std::isinf(sender.connection.threshold)) return;
    refined.reduction.begin(
        std::min(before.window / before.payload_bytes, static_cast<double>(source.sent() - source.acked())));
}

void Tcp::refine_recovery_end(Sender& sender) {
    RefinedSender& refined = sender.refined();
    refined.rack.on_recovered();
    if (refined.reduction.is_active()) sender.connection.window = sender.connection.threshold;
    refined.reduction.end();
}

void Tcp::refine_timeout(Sender& sender, const Source& source) const {
    RefinedSender& refined = sender.refined();
    if (uses_.undo && !is_repairing(sender, source)) refined.undo.begin(sender.connection, source.acked());
    // The control is to reduce the window of the recovery, and not what happens to be in flight.
    if (refined.reduction.is_active()) sender.connection.window = sender.connection.threshold;
    refined.reduction.end();
    refined.rack.forget_resends();
    refined.probe = {};
}

void Tcp::run_refined_timers(Sender& sender, Source& source) const {
    RefinedSender& refined = sender.refined();
    if (refined.rack.timer() <= source.now() && detect_losses(sender, source)) {
        if (!is_repairing(sender, source)) begin_recovery(sender, source);
        refine_window(sender, source, {.shows_loss = true});
    }
    if (refined.probe.due > source.now()) return;
    refined.probe.due = sim::never;
    sender.deadline = source.now() + sender.timeout;
    refined.probe.waits_for_turn = source.wait_for_room();
    if (!refined.probe.waits_for_turn) source.send(make_probe(sender, source));
}

/// RFC 8985, section 7.2, with the allowances of Linux: 2 ms, or `min_rto` where a lone packet's answer may be delayed.
void Tcp::schedule_probe(Sender& sender, const Source& source) const {
    if (!uses_.tail_loss_probe) return;
    TailLossProbe& probe = sender.refined().probe;
    const std::uint64_t outstanding = source.sent() - source.acked();
    probe.due = sim::never;
    probe.waits_for_turn = false;
    if (outstanding == 0 || probe.sent_at != sim::never || is_repairing(sender, source) ||
        !sender.board.sacked().empty()) {
        return;
    }
    const Time rtt = std::min(sender.connection.smoothed_rtt, sim::max_time / 4);
    const Time wait = rtt == Time{} ? 1s : 2 * rtt + (outstanding == 1 ? min_rto_ : 2ms);
    probe.due = source.now() + std::min(wait, sender.deadline - source.now());
}

/// Section 7.4. The acknowledgement repeats when its packet was sent, and so tells which copy has arrived.
void Tcp::settle_probe(Sender& sender, Source& source, const Packet& packet, const AckNews& news) const {
    TailLossProbe& probe = sender.refined().probe;
    const bool answers_probe = packet.sent_at >= probe.sent_at;
    if (source.acked() < probe.end) {
        // Without RACK, one SACK would be too few to show the losses before the probe.
        if (!uses_.rack && answers_probe && sender.board.sacked().contains(probe.end - 1))
            sender.board.declare_lost_below(probe.end - 1);
        return;
    }
    if (probe.is_resend && answers_probe && !news.reports_duplicate) {
        sender.refined().undo.cancel();
        sender.tell_control(source, &CongestionControlType::on_loss);
        sender.connection.window = std::min(sender.connection.window, sender.connection.threshold);
    }
    probe = {};
}

void Tcp::refine_send(Sender& sender, const Source& source, const Packet& packet) const {
    RefinedSender& refined = sender.refined();
    refined.last_sent_at = source.now();
    refined.has_sent = true;
    ++refined.pushed;
    if (uses_.rack) refined.rack.on_send(source, packet);
    if (refined.reduction.is_active()) refined.reduction.on_send();
    if (packet.has(flag::retransmitted)) [[unlikely]] {
        refined.undo.on_resend(source.now());
        // RACK resends a packet as often as it is lost, and each copy needs time for its answer.
        if (uses_.rack && packet.sequence == source.acked())
            sender.deadline = source.now() + sender.backed_off(sender.timeout);
    } else {
        schedule_probe(sender, source);
    }
    if (!uses_.pacing_bursts || sender.connection.pacing_rate <= 0) return;
    constexpr std::uint64_t unpaced_packets = 10;
    const Time gap = std::exchange(sender.paced_until, {}) - source.now();
    if (source.sent() < unpaced_packets) return;
    refined.burst_ends = std::max(refined.burst_ends, source.now()) + gap;
    if (++refined.in_burst < burst_packets(sender.connection)) return;
    refined.in_burst = 0;
    sender.paced_until = refined.burst_ends;
}

/// A sender cannot see its packets leave. But a turn at the NIC comes only when the packet of the last turn has left,
/// so with a turn after each half of its allowance it never has more than that in the queue.
bool Tcp::waits_for_small_queue(Sender& sender, Source& source) {
    // Where the round trip is under a millisecond, the whole window is within the allowance.
    if (sender.connection.smoothed_rtt < 1ms && sender.connection.smoothed_rtt != Time{} &&
        sender.connection.window < most_host_queue_bytes) {
        return false;
    }
    return 2.0 * sender.refined().pushed >= host_queue_packets(sender.connection) && source.request_turn(source.now());
}

void Tcp::note_window_use(Sender& sender, const Source& source) const {
    RefinedSender& refined = sender.refined();
    Connection& connection = sender.connection;
    if (!std::exchange(refined.has_sent, false) && !connection.window_limited) return;
    refined.use.note(source, connection.window_limited);
    const bool lacks_data = source.sent() == source.packets();
    if (!lacks_data || refined.control_paces || is_repairing(sender, source)) return refined.use.restart(source.now());
    refined.use.decay(connection, source.now(), sender.timeout, first_window());
}

void Tcp::refine_resumption(Sender& sender, const Source& source) const {
    RefinedSender& refined = sender.refined();
    if (!uses_.restart_after_idle || refined.control_paces || source.acked() < source.sent()) return;
    const Time silence = source.now() - refined.last_sent_at;
    if (silence <= sender.timeout) return;
    restart_after_idle(sender.connection, silence, sender.timeout, first_window());
    refined.use.restart(refined.last_sent_at = source.now());
    set_pacing_rate(sender);
}

void TailLossProbe::fields(Fields& field) {
    field.time("probe_due", due);
    field.time("probe_sent_at", sent_at);
    field("probe_end", end);
    field("probe_is_resend", is_resend);
    field("probe_waits_for_turn", waits_for_turn);
}

void RefinedSender::fields(Fields& field) {
    field("rack", rack);
    field("probe", probe);
    field("reduction", reduction);
    field("undo", undo);
    field("use", use);
    field.time("round_variation", round_variation);
    field.time("held_variation", held_variation);
    field.time("last_sent_at", last_sent_at);
    field.time("burst_ends", burst_ends);
    field("in_burst", in_burst);
    field("pushed", pushed);
    field("has_sent", has_sent);
    field("control_paces", control_paces);
    field.require(burst_ends <= sim::max_time);
}

}  // namespace fmsim::models
