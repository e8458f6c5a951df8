// Connections in checkpoints and moves.
#include "models/connection/connections.h"

namespace fmsim::models {

void Connections::archive_source(Archive& archive, FlowIndex flow) {
    archive.require(flows.source(flow).start != sim::never && !flows.source(flow).spec.is_posted());
    Source& source = archive.reading() ? open(flow) : *flows.open_source(flow);
    archive("sent_packets", source.sent_packets_);
    archive("retransmits", source.retransmits_);
    archive("acked", source.acked_);
    archive("sent", source.sent_);
    archive("timer_at", source.timer_at_);
    archive.finite("active_at", source.active_at_);
    archive.finite("busy_since", source.busy_since_);
    if (!FlowTable::is_planned(flow)) archive("needs_introduction", source.needs_introduction_);
    if (source.persists_) persistent.archive_sender(archive, source);
    archive.require(source.acked_ <= source.sent_ && source.sent_ <= source.packets_);
    TransportHost::of(source).archive_sender(archive, source);
}

void Connections::archive_receiver(Archive& archive, FlowIndex flow) {
    SinkProgress& progress = flows.sink(flow).progress;
    TransportHost& transport = *transports_[progress.transport];
    archive.model(transport.type(), transport.type().receiver, transport.receiver_state(progress));
}

void Connections::save(const NodeArchives& archives) {
    flows.save(
        archives,
        [&](Archive& archive, FlowIndex flow) {
            if (flows.open_source(flow)) archive.group("sender", [&] { archive_source(archive, flow); });
        },
        [&](Archive& archive, FlowIndex flow) {
            if (flows.sink(flow).progress.state) archive.group("receiver", [&] { archive_receiver(archive, flow); });
            if (flows.persists(flow)) persistent.archive_receiver(archive, flow);
        });
    persistent.save(archives);
    in_servers.save(archives);
    programs.save(archives);
    timed_starts.save(archives);
    for (const auto& [name, states] : host_states_) {
        const auto has_name = [&name = name](const auto& transport) { return transport->type().name == name; };
        auto number = static_cast<std::uint32_t>(std::ranges::find_if(transports_, has_name) - transports_.begin());
        const TransportType& type = transports_[number]->type();
        for (NodeId node : archives.nodes()) {
            void* const state = states.empty() ? nullptr : states[node].get();
            if (!state) continue;
            archives.group(node, "transport_at_host", [&](Archive& archive) {
                archive("transport", number);
                archive("node", node);
                archive.model(type, type.host, state);
            });
        }
    }
    nics_.save(archives);
}

void Connections::load(Archive& archive) {
    flows.load(
        archive,
        [&](FlowIndex flow) {
            archive.group("sender", [&] { archive_source(archive, flow); });
            if (is_recorded(flow) && flows.source(flow).start != sim::never) recorded_starts.push_back(flow);
        },
        [&](FlowIndex flow) {
            archive.group("receiver", [&] { archive_receiver(archive, flow); });
            if (flows.persists(flow)) persistent.archive_receiver(archive, flow);
        });
    persistent.load(archive);
    in_servers.load(archive);
    programs.load(archive);
    timed_starts.load(archive);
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
        archive.require(flow != none && flows.open_source(flow));
        archive.require(std::exchange(flows.open_source(flow)->nic_, nic) == 0);
    });
}

void Connections::archive_counts(Archive& archive) {
    flows.archive_finished(archive);
    programs.archive_counts(archive);
    activity_.archive(archive);
}

void Connections::release(std::span<const NodeId> nodes) {
    flows.for_each_source([&](FlowIndex flow, const SourceRecord& record) {
        if (rank_.owns(record.spec.from)) return;
        if (Source* source = flows.open_source(flow)) {
            if (source->persists_) persistent.release_sender(*source);
            TransportHost::of(*source).free_source(*source);
        }
        flows.set_open_source(flow, nullptr);
        flows.remove_source(flow);
    });
    flows.for_each_sink([&](FlowIndex flow, SinkRecord& sink, const FlowSpec& spec) {
        if (rank_.owns(spec.to)) return;
        if (sink.progress.state) transports_[spec.transport]->free_receiver_state(sink.progress);
        if (flows.persists(flow)) persistent.release_receiver(flow);
        flows.remove_sink(flow);
    });
    persistent.release_give_ups();
    std::erase_if(recorded_starts, [&](FlowId flow) { return !flows.has_source(flow); });
    for (auto& [name, states] : host_states_) {
        if (states.empty()) continue;
        for (const NodeId node : nodes) states[node].reset();
    }
    in_servers.release(nodes);
    programs.release();
    timed_starts.release(nodes);
    nics_.release(nodes);
}

bool Connections::expects(const Event& saved) {
    switch (kind_of(saved)) {
        case Kind::nic_free:
        case Kind::nic_released:
            return nics_.expects(saved);
        case Kind::chunk_turn:
        case Kind::chunk:
        case Kind::chunks_acknowledged:
            return in_servers.expects(saved);
        case Kind::host_timer:
            return saved.tag < transports_.size();
        case Kind::receiver_timer: {
            const FlowIndex flow = flows.look_up(saved.connection, saved.source);
            return flow != none && flows.spec(flow).to == saved.target;
        }
        case Kind::sender_timer:
            return flows.look_up(saved.connection, saved.target) != none;
        case Kind::flow_start: {
            const FlowIndex flow = flows.look_up(saved.connection, saved.target);
            return flow != none && flows.has_source(flow) && flows.source(flow).start == sim::never;
        }
        default:
            return programs.expects(saved);
    }
}

}  // namespace fmsim::models
