#pragma once

#include <fmsim/models/connection.h>

#include <limits>
#include <vector>

#include "models/core/rank_context.h"

namespace fmsim::models {

/// This rank's own number for a flow: the FlowId for one of the spec, and a later one for an unplanned message.
using FlowIndex = std::uint32_t;

/// Of an endless flow, more than can ever be sent.
inline std::uint64_t packets_in(std::uint64_t bytes, const TransportTraits& traits) {
    return bytes ? (bytes - 1) / traits.payload_bytes + 1 : std::numeric_limits<std::int64_t>::max();
}

/// What is kept of a flow at its source, during and after its life.
struct SourceRecord {
    /// While its connection is open. The counts below are then as they were when this was last asked for them.
    Source* source = nullptr;
    Time start = sim::never;
    /// When the source was done, whether or not it succeeded.
    Time ended = sim::never;
    Time ideal_fct = sim::never;
    Time ideal_send = sim::never;
    Time base_rtt = sim::never;
    std::uint64_t sent_packets = 0;
    std::uint64_t retransmits = 0;
    std::uint64_t acked_packets = 0;
    std::uint64_t timeouts = 0;
};

/// What is kept of a flow at its destination.
struct SinkRecord {
    sim::Uint128 total_delay = 0;
    SinkProgress progress;
    std::uint64_t delivered_packets = 0;
    Time max_delay{};
    Time finish = sim::never;

    void count(const Packet& packet) {
        const Time delay = packet.time - packet.sent_at;
        ++delivered_packets;
        total_delay += static_cast<std::uint64_t>(delay.count());
        max_delay = std::max(max_delay, delay);
    }
};
static_assert(sizeof(SinkRecord) == 64);

/// A message that a program has sent without planning it.
struct UnplannedMessage {
    FlowSpec spec;
    std::uint64_t tag;
    std::uint32_t program;
    /// Counts those of its source.
    std::uint32_t number;
};

/// The flows of the spec, and the unplanned messages that this rank has come to know.
class FlowTable {
public:
    explicit FlowTable(RankContext& rank);

    FlowIndex size() const { return static_cast<FlowIndex>(sources_.size()); }
    FlowId planned() const { return planned_; }
    bool is_planned(FlowIndex flow) const { return flow < planned_; }
    const UnplannedMessage& unplanned(FlowIndex flow) const { return unplanned_[flow - planned_]; }
    FlowSpec spec(FlowIndex flow) const { return is_planned(flow) ? rank_.spec.flows[flow] : unplanned(flow).spec; }
    const TransportTraits& traits(FlowIndex flow) const { return rank_.spec.traits_of(spec(flow)); }
    SourceRecord& source(FlowIndex flow) { return sources_[flow]; }
    SinkRecord& sink(FlowIndex flow) { return sinks_[flow]; }

    /// What its packets carry as Packet::connection.
    std::uint32_t connection_of(FlowIndex flow) const {
        return is_planned(flow) ? flow : unplanned_bit | unplanned(flow).number;
    }
    FlowIndex find(std::uint32_t connection, NodeId from) const {
        return connection & unplanned_bit ? find_unplanned(connection, from) : connection;
    }
    /// For a packet from the flow's source, which may be the first news of an unplanned message.
    FlowIndex find_at_sink(const Packet& packet) {
        return packet.connection & unplanned_bit ? learn(packet) : packet.connection;
    }
    /// For numbers from a checkpoint: `none` unless this rank knows such a connection from that node.
    FlowIndex look_up(std::uint32_t connection, NodeId from) const;
    /// A new message from a node of this rank.
    FlowIndex add_unplanned(const FlowSpec& spec, std::uint32_t program, std::uint64_t tag);

    /// Fills in this rank's share of a flow's result.
    void complete(FlowId flow, FlowResult& result) const;
    void save(Archive& archive);
    void load(Archive& archive);
    template <class Body>
    void save_group(Archive& archive, const char* name, FlowIndex flow, Body body) const {
        archive.group(name, [&] {
            std::uint32_t connection = connection_of(flow);
            NodeId from = spec(flow).from;
            archive("connection", connection);
            if (!is_planned(flow)) archive("from", from);
            body();
        });
    }
    /// Reads the groups called `name` that are about a flow whose `end` is on this rank.
    template <class Body>
    void load_each(Archive& archive, const char* name, NodeId FlowSpec::*end, Body body) {
        archive.each(name, [&] {
            std::uint32_t connection = unplanned_bit - 1;
            NodeId from = none;
            archive("connection", connection);
            if (connection & unplanned_bit) archive("from", from);
            const FlowIndex flow = connection & unplanned_bit ? look_up(connection, from) : connection;
            if (flow == none) return;
            archive.require((connection & unplanned_bit) || is_planned(flow));
            if (rank_.owns(spec(flow).*end)) body(flow);
        });
    }

private:
    void add_records(const FlowSpec& spec);
    FlowIndex add(const UnplannedMessage& message);
    FlowIndex find_unplanned(std::uint32_t connection, NodeId from) const;
    FlowIndex learn(const Packet& packet);
    void load_unplanned(Archive& archive);

    RankContext& rank_;
    const FlowIndex planned_;
    sim::LargeVector<SourceRecord> sources_;
    sim::LargeVector<SinkRecord> sinks_;
    std::vector<UnplannedMessage> unplanned_;
    /// By source and number; `none` for one that this rank does not know.
    std::vector<std::vector<FlowIndex>> unplanned_from_;
};

}  // namespace fmsim::models
