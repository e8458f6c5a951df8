#include "models/transports/tcp_receivers.h"

namespace fmsim::models {
namespace {

/// The least that Linux waits. It is shortened where it would outlast the sender's patience.
constexpr Time ack_delay = std::chrono::milliseconds(40);

}  // namespace

void TcpReceivers::on_syn(const Event& packet) {
    flows.find_at_sink(packet);
    fabric.originate(answer_to(site, packet, Kind::tcp_syn_ack, tcp_header_bytes));
}

void TcpReceivers::on_data(const Event& packet) {
    const FlowIndex flow = flows.find_at_sink(packet);
    SinkRecord& sink = flows.sink(flow);
    sink.count(packet);
    Event ack = answer_to(site, packet, Kind::tcp_ack, tcp_header_bytes);
    if (packet.sequence <= sink.received && !sink.receiver && !flows.transport(sink).delayed_ack) [[likely]] {
        ack.sequence = sink.received += packet.sequence == sink.received;
        fabric.originate(ack);
    } else {
        receive_with_state(sink, packet, ack);
    }
    if (sink.received == sink.packets && sink.finish == sim::never) launcher.received(flow);
}

TcpReceivers::Receiver& TcpReceivers::receiver_of(SinkRecord& sink) {
    if (sink.receiver) return receivers_[sink.receiver];
    Receiver& receiver = receivers_[sink.receiver = receivers_.take()];
    receiver.early.clear();
    receiver.reported = {};
    receiver.delayed = {};
    receiver.ack_due = sim::never;
    receiver.timer_pending = receiver.marked = false;
    return receiver;
}

void TcpReceivers::receive_with_state(SinkRecord& sink, const Event& packet, Event& ack) {
    const Transport& transport = flows.transport(sink);
    Receiver& receiver = receiver_of(sink);
    // RFC 8257, section 3.2: a change of marking is acknowledged at once, and apart from what came before it.
    const bool marked = packet.flags & flag::marked;
    const bool is_routine =
        std::exchange(receiver.marked, marked) == marked && packet.sequence == sink.received && receiver.early.empty();
    if (receiver.ack_due != sim::never && !is_routine) send_delayed(receiver);
    if (packet.sequence > sink.received) {
        receiver.early.add({packet.sequence, packet.sequence + 1});
    } else if (packet.sequence == sink.received) {
        sink.received = receiver.early.first_gap(sink.received + 1);
        receiver.early.drop_below(sink.received);
    }
    ack.sequence = sink.received;
    const bool complete = sink.received == sink.packets;
    // RFC 5681, section 4.2: every second packet is acknowledged, and at once any that makes or fills a hole.
    if (transport.delayed_ack && is_routine && !complete && receiver.ack_due == sim::never) {
        site.discard(ack);
        receiver.delayed = ack;
        receiver.delayed.extension = 0;
        receiver.ack_due = site.now() + std::min(ack_delay, transport.min_rto / 2);
        return set_ack_timer(receiver);
    }
    receiver.ack_due = sim::never;
    if (transport.sack && !receiver.early.empty()) report_early(receiver, packet.sequence, ack);
    if (receiver.early.empty() && (complete || !transport.delayed_ack))
        receivers_.give_back(std::exchange(sink.receiver, 0));
    fabric.originate(ack);
}

/// RFC 2018, section 4: first the block of the newest packet, then those reported most recently.
void TcpReceivers::report_early(Receiver& receiver, std::uint64_t newest, Event& ack) {
    Extension& extension = site.extend(ack);
    extension.hop_count = 0;
    const auto earlier = std::exchange(receiver.reported, {});
    const auto report = [&](std::uint64_t number) {
        const std::optional<Range> block = receiver.early.at_or_above(number);
        if (!block || block->first > number || extension.sack_count == Extension::most_sacks) return;
        const auto so_far = std::span(extension.sacks).first(extension.sack_count);
        if (std::ranges::find(so_far, block->first, &Range::first) != so_far.end()) return;
        receiver.reported[extension.sack_count] = number;
        extension.sacks[extension.sack_count++] = *block;
    };
    report(newest);
    for (const std::uint64_t number : earlier) report(number);
}

void TcpReceivers::send_delayed(Receiver& receiver) {
    receiver.ack_due = sim::never;
    fabric.originate(receiver.delayed);
}

void TcpReceivers::set_ack_timer(Receiver& receiver) {
    if (std::exchange(receiver.timer_pending, true)) return;
    Event& timer = site.remind(Kind::receiver_timer, receiver.ack_due);
    timer.flow = receiver.delayed.flow;
    timer.source = receiver.delayed.destination;
}

void TcpReceivers::on_ack_timer(const Event& event) {
    const SinkRecord& sink = flows.sink(flows.find(event.flow, event.source));
    if (!sink.receiver) return;
    Receiver& receiver = receivers_[sink.receiver];
    receiver.timer_pending = false;
    if (receiver.ack_due <= site.now()) send_delayed(receiver);
    if (receiver.ack_due != sim::never) set_ack_timer(receiver);
}

void TcpReceivers::archive(Archive& archive, FlowId flow) {
    Receiver& receiver = receiver_of(flows.sink(flow));
    archive("reported", receiver.reported);
    archive("ack_due", receiver.ack_due);
    archive("timer_pending", receiver.timer_pending);
    archive("marked", receiver.marked);
    archive.group("delayed", [&] { site.archive_event(archive, receiver.delayed); });
    receiver.early.archive(archive);
    const NodeId node = flows.spec(flow).to;
    archive.require(receiver.ack_due == sim::never ||
                    (receiver.ack_due >= site.now() && receiver.delayed.kind == Kind::tcp_ack &&
                     receiver.delayed.flow == flow && site.is_possible_packet(receiver.delayed, node)));
}

}  // namespace fmsim::models
