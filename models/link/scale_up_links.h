#pragma once

#include <span>
#include <vector>

#include "models/core/rank_context.h"
#include "models/link/rate_schedule.h"
#include "models/routing/topology.h"

namespace fmsim::models {

/// The links between this rank's GPUs and their NVSwitches. A chunk cuts through the NVSwitch, so it takes its sender's
/// way out and its receiver's way in at once, or waits in the NVSwitch for the second. The delays are added afterwards.
///
/// One GPU's event thus changes another's state. That gives one answer, as the kernel takes these links for ones of
/// zero delay: a server is on one rank, and its events run in the order of time.
class ScaleUpLinks {
public:
    ScaleUpLinks(RankContext& rank, const Topology& topology, RateSchedule& rates);

    struct Crossing {
        Time admitted;  ///< When it began to leave the NVSwitch, without any delay.
        Time arrival;   ///< Of its last bit.
    };
    struct Sent {
        std::uint64_t chunks;
        std::uint64_t bytes;
        std::uint64_t unsent_picobits;  ///< Of the last of those bytes.
    };

    /// When the GPU can send its next chunk.
    Time free_at(NodeId gpu) const { return gpus_[gpu].out.free_at; }
    /// Sends a chunk now, which must not be before free_at(from).
    Crossing cross(NodeId from, NodeId to, std::uint64_t bytes);
    Time delay(NodeId from, NodeId to) const;
    /// How long `bytes` take to leave in chunks, on the slower of the two links as they are now.
    Time sending_time(NodeId from, NodeId to, std::uint64_t bytes, std::uint64_t chunk_bytes) const;
    /// A driver's change, which takes effect now. Chunks that are on their way keep their times of arrival.
    void change_unforeseen(const LinkChange& change);

    /// Just before `time`, which no chunk may have been sent at or after.
    Sent sent_by(PortId port, Time time) const;
    PortResult result(PortId port, Time end) const;
    std::uint64_t hops() const;

    void save(const NodeArchives& archives);
    void load(Archive& archive);
    void release(std::span<const NodeId> nodes);

private:
    /// One direction of a link. It is busy without a gap from now until `free_at`.
    struct Way {
        Time free_at{};
        std::uint64_t chunks = 0;
        std::uint64_t bytes = 0;
    };
    struct Gpu {
        Way out, in;
    };

    PortId port_from(NodeId gpu) const { return rank_.spec.scale_up_ports[gpu]; }
    PortId port_to(NodeId gpu) const { return port_from(gpu) ^ 1; }
    /// Returns when the chunk begins.
    Time occupy(Way& way, PortId port, std::uint64_t bytes);
    sim::Uint128 picobits_left(const Way& way, PortId port, Time time) const;
    static void archive_gpu(Archive& archive, Gpu& gpu);

    RankContext& rank_;
    const Topology& topology_;
    RateSchedule& rates_;
    /// By node, as far as the spec's scale_up_ports go.
    std::vector<Gpu> gpus_;
};

}  // namespace fmsim::models
