// Connections in checkpoints.
#include "models/connection/connections.h"

namespace fmsim::models {

void Connections::archive_source(Archive& archive, FlowIndex flow) {
    const SourceRecord& record = flows.source(flow);
    archive.require(record.start != sim::never && !record.source);
    Source& source = archive.reading() ? open(flow) : *record.source;
    source.sent_packets_ = record.sent_packets;
    source.retransmits_ = record.retransmits;
    source.acked_ = record.acked_packets;
    archive("sent", source.sent_);
    archive("timer_at", source.timer_at_);
    archive.finite("active_at", source.active_at_);
    archive.finite("busy_since", source.busy_since_);
    if (!flows.is_planned(flow)) archive("needs_introduction", source.needs_introduction_);
    archive.require(source.acked_ <= source.sent_ && source.sent_ <= source.packets_);
    TransportHost::of(source).archive_sender(archive, source);
}

void Connections::archive_receiver(Archive& archive, FlowIndex flow) {
    SinkProgress& progress = flows.sink(flow).progress;
    TransportHost& transport = *transports_[progress.transport];
    archive.model(transport.type(), transport.type().receiver, transport.receiver_state(progress));
}

void Connections::save(Archive& archive) {
    update_records();
    flows.save(archive);
    programs.save(archive);
    activity_.archive(archive);
    for (FlowIndex flow = 0; flow < flows.size(); ++flow) {
        if (flows.source(flow).source)
            flows.save_group(archive, "sender", flow, [&] { archive_source(archive, flow); });
        if (flows.sink(flow).progress.state)
            flows.save_group(archive, "receiver", flow, [&] { archive_receiver(archive, flow); });
    }
    for (const auto& [name, states] : host_states_) {
        const auto has_name = [&name = name](const auto& transport) { return transport->type().name == name; };
        auto number = static_cast<std::uint32_t>(std::ranges::find_if(transports_, has_name) - transports_.begin());
        const TransportType& type = transports_[number]->type();
        for (NodeId node = 0; node < states.size(); ++node) {
            void* const state = states[node].get();
            if (!state) continue;
            archive.group("transport_at_host", [&] {
                archive("transport", number);
                archive("node", node);
                archive.model(type, type.host, state);
            });
        }
    }
    nics_.save(archive);
}

void Connections::load(Archive& archive) {
    flows.load(archive);
    programs.load(archive);
    activity_.archive(archive);
    flows.load_each(archive, "sender", &FlowSpec::from, [&](FlowIndex flow) { archive_source(archive, flow); });
    flows.load_each(archive, "receiver", &FlowSpec::to, [&](FlowIndex flow) { archive_receiver(archive, flow); });
    archive.each("transport_at_host", [&] {
        std::uint32_t number = none;
        NodeId node = none;
        archive("transport", number);
        archive("node", node);
        archive.require(number < transports_.size());
        if (!rank_.owns_saved(node)) return;
        TransportHost& transport = *transports_[number];
        rank_.here = node;
        archive.model(transport.type(), transport.type().host, transport.host_state());
    });
    nics_.load(archive, [&](Nics::Number nic, NodeId node, std::uint32_t connection) {
        const FlowIndex flow = flows.look_up(connection, node);
        archive.require(flow != none && flows.source(flow).source);
        archive.require(std::exchange(flows.source(flow).source->nic_, nic) == 0);
    });
}

bool Connections::expects(const Event& saved) {
    switch (kind_of(saved)) {
        case Kind::nic_free:
        case Kind::nic_released:
            return nics_.expects(saved);
        case Kind::host_timer:
            return saved.tag < transports_.size();
        case Kind::receiver_timer: {
            const FlowIndex flow = flows.look_up(saved.connection, saved.source);
            return flow != none && flows.spec(flow).to == saved.target;
        }
        case Kind::sender_timer:
        case Kind::flow_start: {
            const FlowIndex flow = flows.look_up(saved.connection, saved.target);
            return flow != none && (flows.source(flow).start == sim::never) == (kind_of(saved) == Kind::flow_start);
        }
        default:
            return programs.expects(saved);
    }
}

}  // namespace fmsim::models
