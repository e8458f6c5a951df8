// What single ranks know of flows. Added up in any order, all shares of a flow give its FlowResult.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

#include "models/job_shares.h"
#include "models/spec.h"

namespace fmsim::models {

/// A share's `flow` is a FlowId, or this for a driver's transfer, whose row is not known until the run ends.
constexpr std::uint64_t key_of_transfer(NodeId from, std::uint32_t number) {
    return (std::uint64_t{from} + 1) << 32 | number;
}
/// By source: the rows of its transfers, in the order of their numbers.
inline std::map<NodeId, std::vector<FlowId>> transfers_by_source(const NetworkSpec& spec) {
    std::map<NodeId, std::vector<FlowId>> rows;
    for (FlowId row = spec.flows.size() - static_cast<FlowId>(spec.drive.tags.size()); row < spec.flows.size(); ++row)
        rows[spec.flows[row].from].push_back(row);
    return rows;
}
inline bool is_possible_key(const NetworkSpec& spec, std::uint64_t flow) {
    return flow < spec.flows.size() || (spec.drive.driver == Driver::transfers && flow >= key_of_transfer(0, 0));
}

/// The bytes that one of a flow's `acked_packets` or `received` stands for. Chunks within a server differ in size, so
/// there these count bytes.
inline std::uint64_t unit_of_progress(const NetworkSpec& spec, const FlowSpec& flow) {
    return spec.share_server(flow.from, flow.to) ? 1 : spec.traits_of(flow).payload_bytes;
}

/// A flow that has started has exactly one.
struct SourceShare {
    std::uint64_t flow = 0;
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

/// A flow has several if duplicates arrived after its end. Their delays and deliveries add up; of `received` and
/// `max_delay` the greatest holds, and of `finish` the earliest.
struct SinkShare {
    sim::Uint128 total_delay = 0;
    std::uint64_t flow = 0;
    /// Different packets, where `delivered_packets` counts duplicates too.
    std::uint64_t received = 0;
    std::uint64_t delivered_packets = 0;
    Time max_delay{};
    Time finish = sim::never;
    std::uint64_t unused = 0;  ///< In place of padding, whose bytes would be undefined.
};

/// Payloads that were dropped or trimmed. A flow may have any number of these, from any rank.
struct LossShare {
    std::uint64_t flow = 0;
    std::uint64_t packets = 0;
};

/// All shares of one flow.
struct FlowSum {
    void add(const SourceShare& share) { source = share; }
    void add(const SinkShare& share) {
        sink.total_delay += share.total_delay;
        sink.received = std::max(sink.received, share.received);
        sink.delivered_packets += share.delivered_packets;
        sink.max_delay = std::max(sink.max_delay, share.max_delay);
        sink.finish = std::min(sink.finish, share.finish);
    }
    void add(const LossShare& share) { lost_packets += share.packets; }

    SinkShare sink;
    SourceShare source;
    std::uint64_t lost_packets = 0;
};

/// Each list is in no particular order.
struct FlowShares {
    std::vector<SourceShare> sources;
    std::vector<SinkShare> sinks;
    std::vector<LossShare> losses;
    JobShares jobs = {};
};

}  // namespace fmsim::models
