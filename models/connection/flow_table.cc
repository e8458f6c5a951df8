#include "models/connection/flow_table.h"

namespace fmsim::models {
namespace {

SinkShare share_of(std::uint64_t flow, const SinkRecord& sink) {
    return {sink.total_delay, flow, sink.progress.received, sink.delivered_packets, sink.max_delay, sink.finish};
}

}  // namespace

FlowTable::FlowTable(RankContext& rank) : rank_(rank), list_(rank.spec.flows), unplanned_(rank) { follow_spec(); }

SourceRecord& FlowTable::add_source(FlowIndex flow, const FlowSpec& spec) {
    directory_.add(flow, &Entry::source, sources_.take());
    return source(flow) = {spec};
}

SinkRecord& FlowTable::add_sink(FlowIndex flow, const FlowSpec& spec) {
    const TransportTraits& traits = rank_.spec.transports.at(spec.transport).traits;
    directory_.add(flow, &Entry::sink, sinks_.take());
    return sink(flow) = {.progress = {.packets = packets_in(spec.bytes, traits), .transport = spec.transport}};
}

[[gnu::noinline]] SinkRecord& FlowTable::make_sink(FlowIndex flow) {
    SinkRecord& sink = add_sink(flow, spec(flow));
    if (!is_planned(flow)) return sink;
    sink.progress.received = sink.progress.packets;
    // The true time is in an earlier share.
    sink.finish = rank_.now();
    return sink;
}

void FlowTable::expect(const NumberedFlow& flow) {
    if (rank_.owns(flow.spec.from) && !has_source(flow.id)) add_source(flow.id, flow.spec);
    if (rank_.owns(flow.spec.to) && !directory_[flow.id].sink) add_sink(flow.id, flow.spec);
}

void FlowTable::finish_sink(FlowId flow) {
    if (sink(flow).delivered_packets) finished_.sinks.push_back(share_of(flow, sink(flow)));
    remove_sink(flow);
}

FlowIndex FlowTable::add(const UnplannedMessage& message) {
    const FlowIndex flow = unplanned_bit | unplanned_.add(message);
    directory_.extend_to(flow);
    return flow;
}

FlowIndex FlowTable::add_unplanned(const FlowSpec& spec, std::uint32_t program, std::uint64_t tag) {
    const FlowIndex flow = add({spec, tag, program, unplanned_.next_number(spec.from, program)});
    add_source(flow, spec);
    return flow;
}

FlowIndex FlowTable::look_up(std::uint32_t connection, NodeId from) const {
    if (!(connection & unplanned_bit)) {
        const bool is_known = connection < list_.connections() && spec(list_.flow_on(connection)).from == from;
        return is_known ? list_.flow_on(connection) : none;
    }
    return find_if_known(connection, from);
}

FlowIndex FlowTable::learn(const Packet& packet) {
    if (!packet.extension) Archive::refuse();
    const Introduction& news = rank_.extensions[packet.extension].introduction;
    const std::uint64_t bytes = news.bytes == Introduction::persists ? 0 : news.bytes;
    return add({{packet.source, packet.destination, bytes, {}, news.transport},
                news.tag,
                news.program,
                packet.connection ^ unplanned_bit});
}

FlowShares FlowTable::take_finished() {
    const std::vector<LossShare> losses = rank_.losses.take_if_many();
    finished_.losses.insert(finished_.losses.end(), losses.begin(), losses.end());
    return std::exchange(finished_, {});
}

FlowShares FlowTable::unfinished() {
    FlowShares shares{.losses = rank_.losses.shares()};
    directory_.for_each([&](FlowIndex flow) {
        if (has_row(flow) && directory_[flow].sink && sink(flow).delivered_packets)
            shares.sinks.push_back(share_of(key_of(flow), sink(flow)));
    });
    return shares;
}

void FlowTable::shrink() {
    directory_.shrink();
    sources_.shrink();
    sinks_.shrink();
}

}  // namespace fmsim::models
