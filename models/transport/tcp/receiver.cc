#include "models/transport/tcp/tcp.h"

namespace fmsim::models {
namespace {

/// The least that Linux waits. It is shortened where it would outlast the sender's patience.
constexpr Time ack_delay = std::chrono::milliseconds(40);

/// As Linux, at the start, after a pause and after a duplicate.
constexpr std::uint8_t most_quick_acks = 16;

using SackBlocks = std::span<Range, TcpReceiver::most_sacks>;

/// RFC 2018, section 4: first the block of the newest packet, then those reported most recently.
std::span<const Range> report_early(TcpReceiver& receiver, std::uint64_t newest, SackBlocks blocks) {
    std::size_t count = 0;
    const auto earlier = std::exchange(receiver.reported, {});
    const auto report = [&](std::uint64_t number) {
        if (count == blocks.size()) return;
        const std::optional<Range> block = receiver.early.at_or_above(number);
        if (!block || block->first > number) return;
        const auto so_far = blocks.first(count);
        if (std::ranges::find(so_far, block->first, &Range::first) != so_far.end()) return;
        receiver.reported[count] = number;
        blocks[count++] = *block;
    };
    report(newest);
    for (const std::uint64_t number : earlier) report(number);
    return blocks.first(count);
}

void set_ack_timer(const Sink& sink, TcpReceiver& receiver) {
    if (!std::exchange(receiver.timer_pending, true)) sink.set_timer(receiver.ack_due);
}

}  // namespace

void Tcp::on_packet(Sink& sink, const Packet& packet) const {
    const bool needs_no_sack = packet.sequence == sink.received() || (packet.sequence < sink.received() && !uses_.undo);
    if (packet.has_payload() && needs_no_sack && !sink.has_state() && !delayed_ack_) [[likely]] {
        Packet answer = sink.answer(packet, ack, header_bytes);
        sink.set_received(answer.sequence = sink.received() + (packet.sequence == sink.received()));
        return sink.reply(packet, answer);
    }
    if (packet.type() == syn) return sink.send(sink.answer(packet, syn_ack, header_bytes));
    if (packet.has_payload()) return receive_with_state(sink, packet);
    // A trimmed packet has overtaken those before it, so the sender hears of it only once they have arrived.
    if (packet.sequence < sink.received()) return;
    if (packet.sequence > sink.received()) return sink.state().trimmed.add({packet.sequence, packet.sequence + 1});
    Packet answer = sink.answer(packet, ack_of_loss, header_bytes);
    answer.sequence = sink.received();
    sink.send(answer);
}

[[gnu::noinline]] void Tcp::receive_with_state(Sink& sink, const Packet& packet) const {
    Receiver& receiver = sink.state();
    // RFC 8257, section 3.2: a change of marking is acknowledged at once, and apart from what came before it.
    const bool marked = packet.has(flag::marked);
    const bool is_routine = std::exchange(receiver.marked, marked) == marked && packet.sequence == sink.received() &&
                            receiver.early.empty() && receiver.trimmed.empty();
    const bool is_duplicate =
        !is_routine && (packet.sequence < sink.received() || receiver.early.contains(packet.sequence));
    const bool is_quick = quick_ack_ && acknowledges_quickly(receiver, sink.now(), is_duplicate);
    if (receiver.ack_due != sim::never && !is_routine) send_delayed(sink, receiver);
    if (packet.sequence > sink.received()) {
        receiver.early.add({packet.sequence, packet.sequence + 1});
    } else if (packet.sequence == sink.received()) {
        sink.set_received(receiver.early.first_gap(sink.received() + 1));
        receiver.early.drop_below(sink.received());
    }
    Packet answer = sink.answer(packet, ack, header_bytes);
    if (!receiver.trimmed.empty()) {
        if (receiver.trimmed.contains(sink.received())) answer = sink.answer(packet, ack_of_loss, header_bytes);
        receiver.trimmed.drop_below(sink.received() + 1);
    }
    answer.sequence = sink.received();
    // RFC 5681, section 4.2: every second packet is acknowledged, and at once any that makes or fills a hole.
    if (delayed_ack_ && is_routine && !is_quick && !sink.ends_message(packet) && receiver.ack_due == sim::never) {
        receiver.delayed_sent_at = answer.sent_at;
        receiver.delayed_tag = answer.tag;
        receiver.delayed_flags = answer.flags;
        receiver.ack_due = sink.now() + std::min(ack_delay, min_rto_ / 2);
        return set_ack_timer(sink, receiver);
    }
    receiver.ack_due = sim::never;
    // RFC 2883, section 4: a duplicate is reported in a block before the others.
    std::array<Range, 1 + TcpReceiver::most_sacks> blocks{{{packet.sequence, packet.sequence + 1}}};
    const std::size_t duplicates = sack_ && uses_.undo && is_duplicate ? 1 : 0;
    const std::size_t early = sack_ && !receiver.early.empty()
                                  ? report_early(receiver, packet.sequence, std::span(blocks).subspan<1>()).size()
                                  : 0;
    if (receiver.early.empty() && receiver.trimmed.empty() && (sink.is_complete() || !delayed_ack_)) sink.drop_state();
    if (duplicates + early == 0) return sink.reply(packet, answer);
    sink.reply(packet, answer, std::span<const Range>(blocks).subspan(1 - duplicates, duplicates + early));
}

/// A sender that is likely to be in slow start should not have to wait.
bool Tcp::acknowledges_quickly(Receiver& receiver, Time now, bool is_duplicate) const {
    const Time before = std::exchange(receiver.heard_at, now);
    if (before == sim::never || now - before > min_rto_ || is_duplicate) receiver.quick_acks = most_quick_acks;
    if (receiver.quick_acks == 0) return false;
    --receiver.quick_acks;
    return true;
}

void Tcp::send_delayed(Sink& sink, Receiver& receiver) {
    receiver.ack_due = sim::never;
    Packet delayed = sink.packet(ack, header_bytes);
    delayed.sequence = sink.received();
    delayed.sent_at = receiver.delayed_sent_at;
    delayed.tag = receiver.delayed_tag;
    delayed.flags = receiver.delayed_flags & (flag::ecn_echo | flag::retransmitted);
    sink.send(delayed);
}

void Tcp::on_receiver_timer(Sink& sink) const {
    if (!sink.has_state()) return;
    Receiver& receiver = sink.state();
    receiver.timer_pending = false;
    if (receiver.ack_due <= sink.now()) send_delayed(sink, receiver);
    if (receiver.ack_due != sim::never) set_ack_timer(sink, receiver);
}

void TcpReceiver::fields(Fields& field) {
    field("early", early);
    field("trimmed", trimmed);
    field("reported", reported);
    field.finite("delayed_sent_at", delayed_sent_at);
    field("delayed_tag", delayed_tag);
    field("delayed_flags", delayed_flags);
    field("timer_pending", timer_pending);
    field("marked", marked);
    field("quick_acks", quick_acks);
    field.time("ack_due", ack_due);
    field.time("heard_at", heard_at);
}

}  // namespace fmsim::models
