#include "models/transports/flow_table.h"

#include <stdexcept>

namespace fmsim::models {
namespace {

/// With no cap, a window is still bounded, so that a faulty congestion control cannot send for ever in one instant.
constexpr std::uint64_t most_outstanding = std::uint64_t{1} << 24;

void archive_source(Archive& archive, SourceRecord& source) {
    archive("start", source.start);
    archive("ended", source.ended);
    archive("ideal_fct", source.ideal_fct);
    archive("ideal_send", source.ideal_send);
    archive("base_rtt", source.base_rtt);
    archive("sent_packets", source.sent_packets);
    archive("retransmits", source.retransmits);
    archive("acked_packets", source.acked_packets);
}

void archive_sink(Archive& archive, SinkRecord& sink) {
    archive("total_delay", sink.total_delay);
    archive("received", sink.received);
    archive("delivered_packets", sink.delivered_packets);
    archive("max_delay", sink.max_delay);
    archive("finish", sink.finish);
}

}  // namespace

Transport::Transport(const TransportSpec& spec, const Registry& registry)
    : TransportSpec(spec),
      most_outstanding_packets(window_bytes
                                   ? std::clamp<std::uint64_t>(window_bytes / payload_bytes, 1, most_outstanding)
                                   : most_outstanding) {
    if (kind == FlowKind::cbr) return;
    const auto& model = control.emplace(registry.congestion_controls(), cc);
    notification_interval = model->notification_interval(model.prototype());
    if (kind == FlowKind::rdma || model->ecn_capable(model.prototype())) data_flags |= flag::ecn_capable;
    if (model->wants_telemetry) data_flags |= flag::wants_telemetry;
}

FlowTable::FlowTable(Site& site, const Registry& registry)
    : site_(site), listed_(static_cast<FlowIndex>(site.spec.flows.size())) {
    for (const TransportSpec& transport : site.spec.transports) transports_.emplace_back(transport, registry);
    sources_.reserve(listed_);
    sinks_.reserve(listed_);
    for (const FlowSpec& flow : site.spec.flows) add_records(flow);
}

void FlowTable::add_records(const FlowSpec& spec) {
    sources_.emplace_back();
    sinks_.push_back({.packets = transports_.at(spec.transport).packets_in(spec.bytes), .transport = spec.transport});
}

FlowIndex FlowTable::add(const Transfer& transfer) {
    if (sources_.size() >= Event::transfer_bit)
        throw std::length_error("more transfers than the limit of 2,147,483,648");
    std::vector<FlowIndex>& known = transfers_from_[transfer.spec.from];
    if (known.size() <= transfer.number) known.resize(transfer.number + 1, none);
    known[transfer.number] = static_cast<FlowIndex>(sources_.size());
    add_records(transfer.spec);
    transfers_.push_back(transfer);
    return known[transfer.number];
}

FlowIndex FlowTable::add_transfer(const FlowSpec& spec, std::uint64_t tag) {
    transfers_from_.resize(site_.spec.nodes.size());
    return add({spec, tag, static_cast<std::uint32_t>(transfers_from_[spec.from].size())});
}

FlowIndex FlowTable::learn(const Event& packet) {
    transfers_from_.resize(site_.spec.nodes.size());
    const std::uint32_t number = packet.flow ^ Event::transfer_bit;
    const std::vector<FlowIndex>& known = transfers_from_[packet.source];
    if (number < known.size() && known[number] != none) return known[number];
    const Extension& news = site_.extensions[packet.extension];
    return add({{packet.source, packet.destination, news.transfer_bytes, {}, news.transport}, news.tag, number});
}

void FlowTable::complete(FlowId flow, FlowResult& result) const {
    const FlowSpec& listed = spec(flow);
    result.dropped_packets = site_.dropped_payloads()[flow];
    if (site_.owns(listed.from)) {
        const SourceRecord& source = sources_[flow];
        result.start = listed.gate == none ? listed.start : source.start;
        result.acked = source.acked_packets == sinks_[flow].packets ? source.ended : sim::never;
        if (result.acked == sim::never && transport(flow).kind != FlowKind::cbr) result.gave_up = source.ended;
        result.ideal_fct = source.ideal_fct;
        result.ideal_send = source.ideal_send;
        result.base_rtt = source.base_rtt;
        result.sent_packets = source.sent_packets;
        result.retransmits = source.retransmits;
    }
    if (const SinkRecord& sink = sinks_[flow]; sink.delivered_packets) {
        result.finish = sink.finish;
        result.mean_delay = Time(static_cast<std::int64_t>(sink.total_delay / sink.delivered_packets));
        result.max_delay = sink.max_delay;
        result.delivered_packets = sink.delivered_packets;
        result.delivered_bytes =
            sink.received == sink.packets ? listed.bytes : sink.received * transport(sink).payload_bytes;
    }
}

void FlowTable::save(Archive& archive) {
    for (FlowId flow = 0; flow < listed_; ++flow) {
        if (sources_[flow].start != sim::never)
            save_group(archive, "source", flow, [&] { archive_source(archive, sources_[flow]); });
        if (sinks_[flow].delivered_packets)
            save_group(archive, "sink", flow, [&] { archive_sink(archive, sinks_[flow]); });
    }
}

void FlowTable::load(Archive& archive) {
    load_each(archive, "source", &FlowSpec::from, [&](FlowId flow) {
        archive_source(archive, sources_[flow]);
        archive.require(sources_[flow].start <= site_.now() && sources_[flow].acked_packets <= sinks_[flow].packets);
    });
    load_each(archive, "sink", &FlowSpec::to, [&](FlowId flow) {
        SinkRecord& sink = sinks_[flow];
        archive_sink(archive, sink);
        archive.require(sink.received <= std::min(sink.packets, sink.delivered_packets));
    });
}

}  // namespace fmsim::models
