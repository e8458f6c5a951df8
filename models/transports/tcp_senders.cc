#include "models/transports/tcp_senders.h"

namespace fmsim::models {
namespace {

using namespace std::chrono_literals;

/// RFC 6298, rules 2.1 and 5.7, and section 4.
constexpr Time first_timeout = 1s;
constexpr Time timeout_after_lost_syn = 3s;
constexpr Time clock_granularity = 1us;

}  // namespace

TcpSenders::TcpSender& TcpSenders::make(FlowIndex flow) {
    TcpSender& sender = senders_[flows.source(flow).sender = senders_.take()];
    open(sender, flow);
    sender.timeout = std::max(first_timeout, sender.transport->min_rto);
    sender.rtt_variation = {};
    sender.timed_from = sender.recovery_point = sender.arrived_early = 0;
    sender.established = sender.partly_recovered = false;
    sender.board.reset();
    return sender;
}

TcpSenders::TcpSender* TcpSenders::sender_of(const Event& packet) {
    const std::uint32_t number = flows.source(flows.find(packet.flow, site.here)).sender;
    return number ? &senders_[number] : nullptr;
}

void TcpSenders::end(TcpSender& sender) {
    senders_.give_back(flows.source(sender.flow).sender);
    close(sender);
}

void TcpSenders::start(FlowIndex flow, BitRate line_rate) {
    TcpSender& sender = make(flow);
    sender.connection.line_rate = line_rate;
    sender.connection.window = static_cast<double>(sender.transport->initial_cwnd) * sender.transport->payload_bytes;
    if (sender.transport->handshake) return send_syn(sender);
    // The connection is taken to be open already, and so to know its round trip.
    if (sender.connection.base_rtt != Time{}) measure(sender, sender.connection.base_rtt);
    establish(sender);
}

void TcpSenders::send_syn(TcpSender& sender) {
    fabric.originate(make_packet(sender, Kind::tcp_syn, tcp_header_bytes));
    sender.deadline = site.now() + sender.backed_off(sender.timeout);
    arm(sender);
}

void TcpSenders::on_syn_ack(const Event& packet) {
    TcpSender* sender = sender_of(packet);
    if (!sender || sender->established) return;
    sender->heard = true;
    if (sender->timeouts == 0) {
        measure(*sender, site.now() - packet.sent_at);
    } else {
        // RFC 5681, section 3.1: after a lost SYN the first window is one packet.
        sender->timeout = std::max(sender->timeout, timeout_after_lost_syn);
        sender->connection.window = sender->connection.payload_bytes;
        sender->timeouts = 0;
    }
    establish(*sender);
}

void TcpSenders::establish(TcpSender& sender) {
    sender.established = true;
    sender.deadline = sim::never;
    tell_control(sender, &CongestionControlType::on_start);
    send_what_fits(sender);
}

void TcpSenders::measure(TcpSender& sender, Time rtt) {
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
    sender.timeout = std::max(sender.transport->min_rto, smoothed + margin);
    sender.timed_from = sender.sent;
}

void TcpSenders::on_ack(const Event& packet) {
    TcpSender* found = sender_of(packet);
    if (!found || !found->accepts(packet.sequence)) return;
    TcpSender& sender = *found;
    sender.heard = true;
    std::uint64_t newly_acked_bytes = 0;
    if (!sender.transport->sack) count_early_arrivals(sender, packet.sequence);
    if (packet.sequence > sender.acked) {
        newly_acked_bytes = take_new_ack(sender, packet);
        if (sender.acked == sender.packets) return end(sender);
    } else if (!sender.transport->sack && sender.sent > sender.acked &&
               (sender.connection.recovering || sender.acked >= sender.recovery_point)) {
        if (sender.board.count_duplicate() >= Scoreboard::duplicate_threshold)
            sender.board.declare_lost_below(sender.acked + 1);
    }
    if (packet.extension) {
        const Extension& extension = site.extensions[packet.extension];
        for (const Range sack : std::span(extension.sacks).first(extension.sack_count))
            sender.board.sack({sack.first, std::min(sack.end, sender.sent)});
    }
    const bool recovered = sender.connection.recovering && sender.acked >= sender.recovery_point;
    // The acknowledgement that ends a recovery is still part of it, and must not grow the window by all that it covers.
    tell_control(sender, packet, newly_acked_bytes);
    if (recovered) sender.connection.recovering = false;
    if (sender.board.first_is_lost() && sender.acked >= sender.recovery_point) begin_recovery(sender);
    send_what_fits(sender);
}

/// Each acknowledgement tells of one packet's arrival. Those that it covers beyond that were told of by duplicates.
void TcpSenders::count_early_arrivals(TcpSender& sender, std::uint64_t acked) {
    if (acked > sender.acked) {
        sender.arrived_early -= std::min(sender.arrived_early, acked - sender.acked - 1);
    } else if (sender.acked + sender.arrived_early + 1 < sender.sent) {
        ++sender.arrived_early;
    }
}

FlowSample TcpSenders::sample(std::uint32_t number) const {
    const TcpSender& sender = senders_[number];
    const RangeSet& sacked = sender.board.sacked();
    const std::uint64_t payload = sender.connection.payload_bytes;
    const std::uint64_t short_by = sacked.at_or_above(sender.packets - 1) ? sender.packets * payload - sender.bytes : 0;
    FlowSample sample = sender.sample();
    sample.acked_bytes =
        std::min(sample.acked_bytes + (sacked.size() + sender.arrived_early) * payload - short_by, sender.bytes);
    return sample;
}

std::uint64_t TcpSenders::take_new_ack(TcpSender& sender, const Event& ack) {
    // Karn's rule: the answer to a resent copy is not timed.
    if (ack.sequence > sender.timed_from && !(ack.flags & flag::retransmitted))
        measure(sender, site.now() - ack.sent_at);
    const std::uint64_t bytes = sender.acknowledge(ack.sequence);
    sender.board.acknowledge(ack.sequence);
    const Time earlier_deadline =
        std::exchange(sender.deadline, sender.acked == sender.sent ? sim::never : site.now() + sender.timeout);
    if (sender.transport->sack) return bytes;
    // RFC 6582: an acknowledgement of part of the window shows the next loss. Only the first restarts the timer, as
    // after many losses slow start is quicker than a round trip for each.
    if (sender.connection.recovering && sender.acked < sender.recovery_point) {
        sender.board.declare_lost_below(sender.acked + 1);
        if (std::exchange(sender.partly_recovered, true)) sender.deadline = earlier_deadline;
    } else {
        sender.board.forget_duplicates();
    }
    return bytes;
}

void TcpSenders::begin_recovery(TcpSender& sender) {
    Connection& connection = sender.connection;
    tell_control(sender, &CongestionControlType::on_loss);
    connection.window = std::min(connection.window, connection.threshold);
    connection.recovering = true;
    sender.partly_recovered = false;
    sender.recovery_point = sender.sent;
    // The first retransmission does not wait for room, and restarts the timer as RFC 6675, section 6, allows: on a
    // steady path the timeout is little more than the round trip that its answer needs.
    if (sender.board.has_resend()) send(sender, sender.board.take_resend());
    sender.deadline = site.now() + sender.timeout;
}

void TcpSenders::on_timer(std::uint32_t number) {
    TcpSender& sender = senders_[number];
    if (!accept_timer(sender)) return;
    if (sender.deadline <= site.now()) {
        if (count_timeout(sender)) return end(sender);
        if (!sender.established) return send_syn(sender);
        time_out(sender);
    }
    if (sender.established) {
        send_what_fits(sender);
    } else {
        arm(sender);
    }
}

void TcpSenders::time_out(TcpSender& sender) {
    if (sender.timeouts == 1) tell_control(sender, &CongestionControlType::on_timeout);
    sender.connection.window = sender.connection.payload_bytes;
    sender.connection.recovering = false;
    // Without SACK, packets resent needlessly bring duplicates of the last acknowledgement: RFC 6582, section 4.
    sender.recovery_point = sender.sent + !sender.transport->sack;
    sender.board.lose_all(sender.sent);
    sender.deadline = sim::never;
}

void TcpSenders::send_what_fits(TcpSender& sender) {
    Connection& connection = sender.connection;
    Scoreboard& board = sender.board;
    connection.window_limited = true;
    while (sender.window_allows(board.pipe(sender.sent))) {
        const bool is_new = !board.has_resend() && sender.has_new_data();
        if (!is_new && !board.has_resend() && !(connection.recovering && board.suspect_next_hole())) {
            connection.window_limited = false;
            break;
        }
        if (sender.paced_until > site.now()) return arm(sender, sender.paced_until);
        send(sender, is_new ? sender.sent : board.take_resend());
    }
    arm(sender);
}

void TcpSenders::send(TcpSender& sender, std::uint64_t number) {
    const Event packet = make_data(sender, Kind::tcp_data, tcp_header_bytes, number);
    if (sender.connection.pacing_rate > 0) sender.pace(site.now(), packet.bytes);
    if (sender.deadline == sim::never) sender.deadline = site.now() + sender.backed_off(sender.timeout);
    fabric.originate(packet);
}

void TcpSenders::archive(Archive& archive, FlowId flow) {
    TcpSender& sender = archive.reading() ? make(flow) : senders_[flows.source(flow).sender];
    archive_sender(archive, sender);
    archive("timeout", sender.timeout);
    archive("rtt_variation", sender.rtt_variation);
    archive("timed_from", sender.timed_from);
    archive("recovery_point", sender.recovery_point);
    archive("arrived_early", sender.arrived_early);
    archive("established", sender.established);
    archive("partly_recovered", sender.partly_recovered);
    sender.board.archive(archive);
    archive.require(sender.timeout >= sender.transport->min_rto && sender.timeout <= sim::max_time &&
                    sender.board.is_of(sender.acked, sender.sent));
}

}  // namespace fmsim::models
