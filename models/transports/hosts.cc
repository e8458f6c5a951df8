#include "models/transports/hosts.h"

#include <stdexcept>

namespace fmsim::models {

Hosts::Hosts(Site& site, Fabric& fabric, const Registry& registry, Application* application)
    : flows(site, registry),
      launcher(site, flows, application),
      site_(site),
      fabric_(fabric),
      application_(application),
      ideal_times_(fabric.walk(), flows),
      activity_(site.spec),
      tcp_senders_(services()),
      tcp_receivers_(services()),
      roce_senders_(services()),
      roce_receivers_(services()) {
    if (site.spec.record.interval == Time{} || site.spec.record.flows.empty()) return;
    recorded_.resize(flows.listed());
    for (const FlowId flow : site.spec.record.flows) recorded_[flow] = true;
}

void Hosts::deliver(const Event& packet) {
    // These three pass the packet's extension on in their answer.
    if (packet.kind == Kind::tcp_data) return tcp_receivers_.on_data(packet);
    if (packet.kind == Kind::roce_data) return roce_receivers_.on_data(packet);
    if (packet.kind == Kind::tcp_syn) return tcp_receivers_.on_syn(packet);
    site_.count_delivered(packet);
    if (packet.kind == Kind::tcp_ack) {
        tcp_senders_.on_ack(packet);
    } else if (packet.kind == Kind::udp) {
        receive_datagram(packet);
    } else if (packet.kind == Kind::tcp_syn_ack) {
        tcp_senders_.on_syn_ack(packet);
    } else {
        roce_senders_.on_feedback(packet);
    }
    site_.discard(packet);
}

void Hosts::remind(const Event& event) {
    switch (event.kind) {
        case Kind::nic_free:
            return roce_senders_.on_nic_free(event);
        case Kind::cbr_due:
            return send_datagram(event.flow);
        case Kind::sender_timer:
            return on_sender_timer(event);
        case Kind::receiver_timer:
            if (flows.transport(flows.find(event.flow, event.source)).kind == FlowKind::rdma)
                return roce_receivers_.on_cnp_timer(event);
            return tcp_receivers_.on_ack_timer(event);
        case Kind::flows_due:
            return launcher.on_flows_due(event, [this](FlowId flow) { start(flow); });
        case Kind::flow_start:
            return start(flows.find(event.flow, site_.here));
        case Kind::application_timer:
            return application_->timer(site_.here, event.sequence, site_.now());
        default:
            throw std::logic_error("an event of an unknown kind");
    }
}

bool Hosts::expects(const Event& saved) {
    if (saved.kind == Kind::flows_due) return true;
    if (saved.kind == Kind::nic_free) return saved.note < fabric_.walk().topology().edges(saved.target).size();
    if (saved.flow >= flows.listed()) return false;
    const FlowSpec& flow = flows.spec(saved.flow);
    const FlowKind protocol = flows.transport(saved.flow).kind;
    if (saved.kind == Kind::receiver_timer)
        return flow.to == saved.target && flow.from == saved.source && protocol != FlowKind::cbr;
    if (flow.from != saved.target) return false;
    const SourceRecord& record = flows.source(saved.flow);
    if (record.start == sim::never) return saved.kind == Kind::flow_start;
    if (protocol != FlowKind::cbr) return saved.kind == Kind::sender_timer;
    return saved.kind == Kind::cbr_due && record.sent_packets < flows.sink(saved.flow).packets;
}

void Hosts::start(FlowIndex flow) {
    const Transport& transport = flows.transport(flow);
    SourceRecord& record = flows.source(flow);
    // Only a damaged checkpoint starts a flow twice.
    if (record.start != sim::never) Archive::refuse();
    record.start = site_.now();
    if (flow < recorded_.size() && recorded_[flow]) recorded_starts.push_back(flow);
    const Ideal ideal = ideal_times_.note(flow);
    switch (transport.kind) {
        case FlowKind::cbr:
            return send_datagram(flow);
        case FlowKind::tcp:
            return tcp_senders_.start(flow, ideal.line_rate);
        case FlowKind::rdma:
            return roce_senders_.start(flow, ideal);
    }
}

void Hosts::on_sender_timer(const Event& event) {
    --site_.sender_timers;
    const FlowIndex flow = flows.find(event.flow, site_.here);
    const std::uint32_t sender = flows.source(flow).sender;
    if (!sender) return;
    if (flows.transport(flow).kind == FlowKind::tcp) {
        tcp_senders_.on_timer(sender);
    } else {
        roce_senders_.on_timer(sender);
    }
}

void Hosts::send_datagram(FlowId flow) {
    const Transport& transport = flows.transport(flow);
    SourceRecord& record = flows.source(flow);
    fabric_.originate({.flow = flow,
                       .sequence = record.sent_packets++,
                       .sent_at = site_.now(),
                       .source = site_.here,
                       .destination = flows.spec(flow).to,
                       .port = none,
                       .bytes = static_cast<std::uint16_t>(transport.payload_bytes + udp_header_bytes),
                       .kind = Kind::udp});
    if (record.sent_packets == flows.sink(flow).packets) {
        record.ended = site_.now();
        ideal_times_.revise(flow);
    } else {
        site_.remind(Kind::cbr_due, record.start + cbr_offset(transport, record.sent_packets)).flow = flow;
    }
}

void Hosts::receive_datagram(const Event& packet) {
    SinkRecord& sink = flows.sink(packet.flow);
    sink.count(packet);
    if (++sink.received == sink.packets) launcher.received(packet.flow);
}

const Sender& Hosts::sender_of(FlowId flow) {
    const std::uint32_t number = flows.source(flow).sender;
    return flows.transport(flow).kind == FlowKind::tcp ? tcp_senders_.sender(number) : roce_senders_.sender(number);
}

std::vector<Period> Hosts::busy_periods(Time end) {
    std::vector<Period> periods = activity_.periods();
    for (FlowId flow = 0; flow < flows.listed(); ++flow) {
        if (flows.source(flow).sender) periods.push_back(sender_of(flow).busy_period(end));
    }
    merge(periods);
    return periods;
}

FlowSample Hosts::sample(FlowId flow) {
    const SourceRecord& record = flows.source(flow);
    const Transport& transport = flows.transport(flow);
    if (record.sender)
        return transport.kind == FlowKind::tcp ? tcp_senders_.sample(record.sender) : sender_of(flow).sample();
    const bool is_cbr = transport.kind == FlowKind::cbr;
    const std::uint64_t packets = is_cbr ? record.sent_packets : record.acked_packets;
    return FlowSample{.pacing_rate = is_cbr && record.ended == sim::never ? transport.rate : BitRate{},
                      .rtt = sim::never,
                      .acked_bytes = packets == flows.sink(flow).packets ? flows.spec(flow).bytes
                                                                         : packets * transport.payload_bytes};
}

void Hosts::archive_sender(Archive& archive, FlowId flow) {
    const FlowKind kind = flows.transport(flow).kind;
    archive.require(kind != FlowKind::cbr && flows.source(flow).start != sim::never && !flows.source(flow).sender);
    if (kind == FlowKind::tcp) tcp_senders_.archive(archive, flow);
    if (kind == FlowKind::rdma) roce_senders_.archive(archive, flow);
}

void Hosts::archive_receiver(Archive& archive, FlowId flow) {
    const FlowKind kind = flows.transport(flow).kind;
    if (kind == FlowKind::tcp) tcp_receivers_.archive(archive, flow);
    if (kind == FlowKind::rdma) roce_receivers_.archive(archive, flow);
}

void Hosts::save(Archive& archive) {
    flows.save(archive);
    launcher.save(archive);
    activity_.archive(archive);
    for (FlowId flow = 0; flow < flows.listed(); ++flow) {
        if (flows.source(flow).sender)
            FlowTable::save_group(archive, "sender", flow, [&] { archive_sender(archive, flow); });
        if (flows.sink(flow).receiver)
            FlowTable::save_group(archive, "receiver", flow, [&] { archive_receiver(archive, flow); });
    }
    roce_senders_.save_cards(archive);
}

void Hosts::load(Archive& archive) {
    flows.load(archive);
    launcher.load(archive);
    activity_.archive(archive);
    flows.load_each(archive, "sender", &FlowSpec::from, [&](FlowId flow) { archive_sender(archive, flow); });
    flows.load_each(archive, "receiver", &FlowSpec::to, [&](FlowId flow) { archive_receiver(archive, flow); });
    roce_senders_.load_cards(archive);
}

}  // namespace fmsim::models
