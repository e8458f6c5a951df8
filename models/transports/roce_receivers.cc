#include "models/transports/roce_receivers.h"

namespace fmsim::models {

RoceReceivers::CnpState& RoceReceivers::state_of(SinkRecord& sink) {
    if (!sink.receiver) states_[sink.receiver = states_.take()] = {};
    return states_[sink.receiver];
}

void RoceReceivers::on_data(const Event& packet) {
    const FlowIndex flow = flows.find_at_sink(packet);
    SinkRecord& sink = flows.sink(flow);
    sink.count(packet);
    Event answer =
        answer_to(site, packet, packet.sequence > sink.received ? Kind::roce_nak : Kind::roce_ack, roce_ack_bytes);
    answer.sequence = sink.received += packet.sequence == sink.received;
    fabric.originate(answer);
    if (sink.received == sink.packets) {
        if (sink.receiver) states_.give_back(std::exchange(sink.receiver, 0));
        if (sink.finish == sim::never) launcher.received(flow);
        return;
    }
    if (!(packet.flags & flag::marked) || flows.transport(sink).notification_interval == sim::never) return;
    CnpState& state = state_of(sink);
    if (state.quiet_until <= site.now()) return send_cnp(sink, answer);
    if (std::exchange(state.has_mark, true)) return;
    Event& timer = site.remind(Kind::receiver_timer, state.quiet_until);
    timer.flow = packet.flow;
    timer.source = packet.source;
}

void RoceReceivers::on_cnp_timer(const Event& event) {
    SinkRecord& sink = flows.sink(flows.find(event.flow, event.source));
    if (!sink.receiver || !state_of(sink).has_mark || state_of(sink).quiet_until > site.now()) return;
    send_cnp(sink, {.flow = event.flow,
                    .sequence = sink.received,
                    .sent_at = site.now(),
                    .source = site.here,
                    .destination = event.source,
                    .port = none,
                    .flags = flag::echo});
}

void RoceReceivers::send_cnp(SinkRecord& sink, Event answer) {
    state_of(sink) = {site.now() + flows.transport(sink).notification_interval};
    answer.kind = Kind::roce_cnp;
    answer.bytes = roce_cnp_bytes;
    answer.extension = 0;
    fabric.originate(answer);
}

void RoceReceivers::archive(Archive& archive, FlowId flow) {
    CnpState& state = state_of(flows.sink(flow));
    archive.finite("quiet_until", state.quiet_until);
    archive("has_mark", state.has_mark);
    archive.require(flows.transport(flow).notification_interval != sim::never);
}

}  // namespace fmsim::models
