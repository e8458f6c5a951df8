#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/spec.h"

namespace fmsim::models {

/// The bare graph, which every rank holds, with each link as the schedule has left it so far.
class Topology {
public:
    struct Edge {
        NodeId peer;
        PortId port;
    };

    explicit Topology(const NetworkSpec& spec);

    const NetworkSpec& spec() const { return spec_; }
    std::uint32_t nodes() const { return static_cast<std::uint32_t>(spec_.nodes.size()); }
    bool forwards(NodeId node) const { return spec_.nodes[node] == Role::forwarder; }
    /// In the order of the links. A position in this list is the node's own number for the port.
    std::span<const Edge> edges(NodeId node) const {
        return {edges_.data() + first_edge_[node], edges_.data() + first_edge_[node + 1]};
    }
    std::uint32_t number_of(PortId port) const;

    std::uint32_t profile_number(PortId port) const {
        return (states_.empty() ? spec_.links[port / 2].profiles : states_[port / 2].profiles)[port % 2];
    }
    const LinkProfile& profile_of(PortId port) const { return spec_.profiles[profile_number(port)]; }
    bool is_up(LinkId link) const { return states_.empty() || states_[link].up; }
    /// Returns whether the link is now different.
    bool apply(const LinkChange& change);

private:
    struct LinkState {
        ProfilePair profiles;
        bool up;
    };

    const NetworkSpec& spec_;
    std::vector<std::uint32_t> first_edge_;
    std::vector<Edge> edges_;
    /// Empty until the first change.
    std::vector<LinkState> states_;
};

}  // namespace fmsim::models
