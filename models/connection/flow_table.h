#pragma once

#include <limits>

#include "models/connection/flow_directory.h"
#include "models/connection/unplanned_messages.h"
#include "sim/prefetch.h"

namespace fmsim::models {

/// More than can ever be sent.
inline constexpr std::uint64_t endless_packets = std::numeric_limits<std::int64_t>::max();

inline std::uint64_t packets_in(std::uint64_t bytes, const TransportTraits& traits) {
    return bytes ? (bytes - 1) / traits.payload_bytes + 1 : endless_packets;
}

/// What is kept of a flow at its source, beside its connection.
struct SourceRecord {
    FlowSpec spec;
    Time start = sim::never;
    Time ideal_fct = sim::never;
    Time ideal_send = sim::never;
    Time base_rtt = sim::never;
    std::uint64_t timeouts = 0;
    /// Of a recorded flow that has ended, for its last sample.
    std::uint64_t acked_bytes = 0;
    /// Of a posted message: the Packet::connection that carries it, and whether that has carried another.
    /// Of any flow within a server, the first is ServerConnections' number for its connection.
    std::uint32_t carrier = 0;
    /// It does not wait for a handshake.
    bool finds_connection_open = false;

    /// Without what its connection has counted.
    SourceShare share(std::uint64_t flow) const {
        return {.flow = flow,
                .start = start,
                .ideal_fct = ideal_fct,
                .ideal_send = ideal_send,
                .base_rtt = base_rtt,
                .timeouts = timeouts};
    }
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

/// The ends of flows at this rank's nodes. Those of a planned flow get their records before it starts, and lose them
/// when they are done, so an end without one has finished. What the records held then waits here as shares.
///
/// A reference to a record lasts until another is added.
class FlowTable {
public:
    explicit FlowTable(RankContext& rank);

    /// After flows were added to the spec.
    void follow_spec() { directory_.extend_to(rank_.spec.flows.size()); }

    static bool is_planned(FlowIndex flow) { return !(flow & unplanned_bit); }
    const UnplannedMessage& unplanned(FlowIndex flow) const { return unplanned_[flow ^ unplanned_bit]; }
    bool persists(FlowIndex flow) const { return !is_planned(flow) && unplanned(flow).spec.bytes == 0; }
    /// Whether it leaves shares, and their `flow` if so.
    bool has_row(FlowIndex flow) const { return is_planned(flow) || unplanned(flow).program == none; }
    std::uint64_t key_of(FlowIndex flow) const {
        return is_planned(flow) ? flow : key_of_unplanned(unplanned(flow).spec.from, unplanned(flow).number);
    }
    /// Slow for a flow that is drawn.
    FlowSpec spec(FlowIndex flow) const { return is_planned(flow) ? rank_.spec.flows[flow] : unplanned(flow).spec; }

    /// What its packets carry as Packet::connection.
    std::uint32_t connection_of(FlowIndex flow) const {
        return is_planned(flow) ? list_.connection_of(flow) : unplanned_bit | unplanned(flow).number;
    }
    /// `none` for an unplanned message of which this rank has not heard.
    FlowIndex find_if_known(std::uint32_t connection, NodeId from) const {
        if (!(connection & unplanned_bit)) return list_.flow_on(connection);
        // `none` has that bit too.
        return unplanned_bit | unplanned_.position_of(from, connection ^ unplanned_bit);
    }
    FlowIndex find(std::uint32_t connection, NodeId from) const {
        const FlowIndex flow = find_if_known(connection, from);
        if (flow == none) [[unlikely]]
            Archive::refuse();
        return flow;
    }
    /// For a packet from the flow's source, which may be the first news of an unplanned message.
    FlowIndex find_at_sink(const Packet& packet) {
        const FlowIndex flow = find_if_known(packet.connection, packet.source);
        return flow == none ? learn(packet) : flow;
    }
    /// For numbers from a checkpoint: `none` unless this rank knows such a connection from that node.
    FlowIndex look_up(std::uint32_t connection, NodeId from) const;

    /// Makes the records of those ends of a planned flow that are at this rank's nodes.
    void expect(const NumberedFlow& flow);
    /// These two are for an end that has no record.
    SourceRecord& add_source(FlowIndex flow, const FlowSpec& spec);
    SinkRecord& add_sink(FlowIndex flow, const FlowSpec& spec);
    /// A new message from a node of this rank, or with 0 bytes a persistent connection.
    FlowIndex add_unplanned(const FlowSpec& spec, std::uint32_t program, std::uint64_t tag);

    bool has_source(FlowIndex flow) const { return directory_[flow].source != 0; }
    SourceRecord& source(FlowIndex flow) { return sources_[directory_[flow].source]; }
    /// Null unless its connection is open.
    Source* open_source(FlowIndex flow) const { return directory_[flow].open; }
    void set_open_source(FlowIndex flow, Source* source) { directory_.set_open(flow, source); }
    void remove_source(FlowIndex flow) { sources_.give_back(directory_.remove(flow, &Entry::source)); }
    void add_finished(const SourceShare& share) { finished_.sources.push_back(share); }
    void add_finished(const SinkShare& share) { finished_.sinks.push_back(share); }

    /// For a flow that has finished, it makes the record again.
    SinkRecord& sink(FlowIndex flow) {
        const std::uint32_t record = directory_[flow].sink;
        return record ? sinks_[record] : make_sink(flow);
    }
    void prefetch_sink(FlowIndex flow) const {
        if (const std::uint32_t record = directory_[flow].sink) sim::prefetch(&sinks_[record]);
    }
    /// Null where there is no record.
    const SinkRecord* find_sink(FlowIndex flow) { return directory_[flow].sink ? &sink(flow) : nullptr; }
    /// For a planned flow that has arrived whole, and whose transport has no more state there.
    void finish_sink(FlowId flow);

    /// These two call `visit` with each flow that has a record at that end, and the record, which it may remove.
    void for_each_source(auto visit) {
        directory_.for_each([&](FlowIndex flow) {
            if (has_source(flow)) visit(flow, source(flow));
        });
    }
    /// Also with the flow's spec.
    void for_each_sink(auto visit) {
        FlowList::Iterator planned = rank_.spec.flows.begin();
        directory_.for_each([&](FlowIndex flow) {
            if (!directory_[flow].sink) return;
            if (is_planned(flow)) planned.skip_to(flow);
            visit(flow, sink(flow), is_planned(flow) ? *planned : unplanned(flow).spec);
        });
    }
    void remove_sink(FlowIndex flow) { sinks_.give_back(directory_.remove(flow, &Entry::sink)); }

    /// The shares that have left the table since the last call. Those that nobody takes stay in checkpoints.
    FlowShares take_finished();
    const FlowShares& finished() const { return finished_; }
    /// The shares of the sinks that are still here, and the losses that take_finished has not given.
    FlowShares unfinished();
    /// Gives back the memory of records, once all are gone.
    void shrink();

    /// Writes the ends at the saved nodes, but not those of timed flows that have yet to start: they are in the spec.
    /// `more(archive, flow)` adds to each end's group.
    void save(const NodeArchives& archives, const std::function<void(Archive&, FlowIndex)>& more_of_source,
              const std::function<void(Archive&, FlowIndex)>& more_of_sink);
    void load(Archive& archive, const std::function<void(FlowIndex)>& more_of_source,
              const std::function<void(FlowIndex)>& more_of_sink);
    /// The shares that nobody has taken. Reading adds to what is here.
    void archive_finished(Archive& archive);

private:
    using Entry = FlowDirectory::Entry;

    SinkRecord& make_sink(FlowIndex flow);
    FlowIndex add(const UnplannedMessage& message);
    FlowIndex learn(const Packet& packet);
    /// Whether TimedStarts has yet to start it.
    bool is_to_come(FlowIndex flow, const FlowSpec& spec) const {
        return flow < rank_.spec.listed().flows && spec.trigger == none && spec.start >= rank_.now();
    }
    void save_name(Archive& archive, FlowIndex flow) const;
    /// `none` for a flow that this rank need not know.
    FlowIndex load_name(Archive& archive) const;

    RankContext& rank_;
    const FlowList& list_;
    UnplannedMessages unplanned_;
    FlowDirectory directory_;
    Pool<SourceRecord> sources_;
    Pool<SinkRecord> sinks_;
    FlowShares finished_;
};

}  // namespace fmsim::models
