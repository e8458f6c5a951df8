#pragma once

#include <vector>

#include "models/link/ports.h"

namespace fmsim::models {

/// Holds nodes to their NodeBandwidth. A node's own packets go up one at a time, whichever link they take, and those
/// for it come down one at a time. Both overlap with the time on the link, so a lone flow never waits for them.
class NodeBandwidths {
public:
    NodeBandwidths(RankContext& rank, const Topology& topology, Ports& ports);

    bool any() const { return !nodes_.empty(); }
    /// When this node will have sent a packet of its own that it hands to a link now.
    Time uploaded_by(std::uint32_t bytes);
    /// Whether a packet for this node can be delivered now. If not, it comes again in its turn, or is dropped.
    bool download(const Packet& packet);
    /// A link that the scenario makes faster than the node's bandwidth raises that.
    void follow_links(NodeId node);

    void save(const NodeArchives& archives);
    void load(Archive& archive);
    /// For nodes that come to this rank, before they are loaded.
    void adopt(std::span<const NodeId> nodes);
    /// For each pending packet that is loaded.
    void count_if_waiting(const Packet& packet);

private:
    struct State {
        NodeBandwidth rates;
        Time uploaded_at{};
        Time downloaded_at{};
        Backlog waiting;
    };

    /// What waits has the limit and the marks of the node's first port.
    const PortProfile& queue_at(NodeId node) { return ports_.profile(ports_.of(node, 0).profile); }
    static bool has_waited(const Packet& packet) { return packet.sender == packet.target; }

    RankContext& rank_;
    const Topology& topology_;
    Ports& ports_;
    std::vector<State> nodes_;
};

}  // namespace fmsim::models
