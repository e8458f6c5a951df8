#include "models/connection/flow_table.h"

#include <stdexcept>

namespace fmsim::models {
namespace {

void archive_source(Archive& archive, SourceRecord& source) {
    archive("start", source.start);
    archive("ended", source.ended);
    archive("ideal_fct", source.ideal_fct);
    archive("ideal_send", source.ideal_send);
    archive("base_rtt", source.base_rtt);
    archive("sent_packets", source.sent_packets);
    archive("retransmits", source.retransmits);
    archive("acked_packets", source.acked_packets);
    if (archive.reading() || source.timeouts) archive("timeouts", source.timeouts);
}

void archive_sink(Archive& archive, SinkRecord& sink) {
    archive("total_delay", sink.total_delay);
    archive("received", sink.progress.received);
    archive("delivered_packets", sink.delivered_packets);
    archive("max_delay", sink.max_delay);
    archive("finish", sink.finish);
}

}  // namespace

FlowTable::FlowTable(RankContext& rank) : rank_(rank), planned_(static_cast<FlowIndex>(rank.spec.flows.size())) {
    sources_.reserve(planned_);
    sinks_.reserve(planned_);
    for (const FlowSpec& flow : rank.spec.flows) add_records(flow);
}

void FlowTable::add_records(const FlowSpec& spec) {
    const TransportTraits& traits = rank_.spec.transports.at(spec.transport).traits;
    sources_.emplace_back();
    sinks_.push_back({.progress = {.packets = packets_in(spec.bytes, traits), .transport = spec.transport}});
}

FlowIndex FlowTable::add(const UnplannedMessage& message) {
    if (size() >= unplanned_bit) throw std::length_error("more transfers than the limit of 2,147,483,648");
    unplanned_from_.resize(rank_.spec.nodes.size());
    std::vector<FlowIndex>& known = unplanned_from_[message.spec.from];
    if (known.size() <= message.number) known.resize(message.number + 1, none);
    known[message.number] = size();
    add_records(message.spec);
    unplanned_.push_back(message);
    return known[message.number];
}

FlowIndex FlowTable::add_unplanned(const FlowSpec& spec, std::uint32_t program, std::uint64_t tag) {
    const std::size_t sent = unplanned_from_.empty() ? 0 : unplanned_from_[spec.from].size();
    return add({spec, tag, program, static_cast<std::uint32_t>(sent)});
}

FlowIndex FlowTable::look_up(std::uint32_t connection, NodeId from) const {
    if (!(connection & unplanned_bit))
        return is_planned(connection) && spec(connection).from == from ? connection : none;
    const std::uint32_t number = connection ^ unplanned_bit;
    return from < unplanned_from_.size() && number < unplanned_from_[from].size() ? unplanned_from_[from][number]
                                                                                  : none;
}

FlowIndex FlowTable::find_unplanned(std::uint32_t connection, NodeId from) const {
    const FlowIndex flow = look_up(connection, from);
    if (flow == none) Archive::refuse();
    return flow;
}

FlowIndex FlowTable::learn(const Packet& packet) {
    if (const FlowIndex known = look_up(packet.connection, packet.source); known != none) return known;
    if (!packet.extension) Archive::refuse();
    const Introduction& news = rank_.extensions[packet.extension].introduction;
    return add({{packet.source, packet.destination, news.bytes, {}, news.transport},
                news.tag,
                news.program,
                packet.connection ^ unplanned_bit});
}

void FlowTable::complete(FlowId flow, FlowResult& result) const {
    const FlowSpec& planned = spec(flow);
    const SinkRecord& sink = sinks_[flow];
    result.dropped_packets = rank_.lost_payloads()[flow];
    if (rank_.owns(planned.from)) {
        const SourceRecord& source = sources_[flow];
        result.start = planned.trigger == none ? planned.start : source.start;
        if (!traits(flow).is_stream())
            (source.acked_packets == sink.progress.packets ? result.acked : result.gave_up) = source.ended;
        result.ideal_fct = source.ideal_fct;
        result.ideal_send = source.ideal_send;
        result.base_rtt = source.base_rtt;
        result.sent_packets = source.sent_packets;
        result.retransmits = source.retransmits;
        result.timeouts = source.timeouts;
    }
    if (sink.delivered_packets) {
        result.finish = sink.finish;
        result.mean_delay = Time(static_cast<std::int64_t>(sink.total_delay / sink.delivered_packets));
        result.max_delay = sink.max_delay;
        result.delivered_packets = sink.delivered_packets;
        result.delivered_bytes = sink.progress.received == sink.progress.packets
                                     ? planned.bytes
                                     : sink.progress.received * traits(flow).payload_bytes;
    }
}

void FlowTable::save(Archive& archive) {
    for (UnplannedMessage& message : unplanned_) archive.group("unplanned", [&] { archive("message", message); });
    for (FlowIndex flow = 0; flow < size(); ++flow) {
        if (sources_[flow].start != sim::never)
            save_group(archive, "source", flow, [&] { archive_source(archive, sources_[flow]); });
        if (sinks_[flow].delivered_packets)
            save_group(archive, "sink", flow, [&] { archive_sink(archive, sinks_[flow]); });
    }
}

void FlowTable::load_unplanned(Archive& archive) {
    const NetworkSpec& network = rank_.spec;
    archive.each("unplanned", [&] {
        UnplannedMessage message{.program = none};
        archive("message", message);
        const FlowSpec& spec = message.spec;
        archive.require(message.program < network.programs.size() && message.number < unplanned_bit &&
                        spec.transport == network.programs[message.program].transport && spec.bytes > 0 &&
                        spec.bytes <= max_flow_bytes && spec.from != spec.to);
        // The ranks of both its ends may have saved it.
        const bool is_here = rank_.owns_saved(spec.from) + rank_.owns_saved(spec.to) > 0;
        if (is_here && look_up(unplanned_bit | message.number, spec.from) == none) add(message);
    });
}

void FlowTable::load(Archive& archive) {
    load_unplanned(archive);
    load_each(archive, "source", &FlowSpec::from, [&](FlowIndex flow) {
        archive_source(archive, sources_[flow]);
        archive.require(sources_[flow].start <= rank_.now() &&
                        sources_[flow].acked_packets <= sinks_[flow].progress.packets);
    });
    load_each(archive, "sink", &FlowSpec::to, [&](FlowIndex flow) {
        SinkRecord& sink = sinks_[flow];
        archive_sink(archive, sink);
        archive.require(sink.progress.received <= std::min(sink.progress.packets, sink.delivered_packets));
    });
}

}  // namespace fmsim::models
