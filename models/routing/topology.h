#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "models/spec.h"

namespace fmsim::models {

/// What can change of a link.
struct LinkState {
    ProfilePair profiles;
    bool is_up;

    LinkState after(const LinkChange& change) const {
        if (change.kind == LinkChange::Kind::set) return {change.profiles, is_up};
        return {profiles, change.kind == LinkChange::Kind::up};
    }
    bool operator==(const LinkState&) const = default;
};

/// The bare graph, which every rank holds, with each link as the schedule has left it so far. Copies share the graph.
/// Scale-up links have profiles here, but are no edges.
class Topology {
public:
    struct Edge {
        NodeId peer;
        PortId port;
    };

    /// A node's edges. Only their ports are stored, as the spec has the peers.
    class Edges {
    public:
        struct Iterator {
            Edge operator*() const { return {spec->peer_of(*port), *port}; }
            void operator++() { ++port; }
            bool operator==(const Iterator&) const = default;

            const NetworkSpec* spec;
            const PortId* port;
        };

        Edges(const NetworkSpec& spec, std::span<const PortId> ports) : spec_(spec), ports_(ports) {}

        Iterator begin() const { return {&spec_, ports_.data()}; }
        Iterator end() const { return {&spec_, ports_.data() + ports_.size()}; }
        std::size_t size() const { return ports_.size(); }
        bool empty() const { return ports_.empty(); }
        Edge operator[](std::size_t number) const { return {spec_.peer_of(ports_[number]), ports_[number]}; }
        Edge front() const { return (*this)[0]; }

    private:
        const NetworkSpec& spec_;
        std::span<const PortId> ports_;
    };

    explicit Topology(const NetworkSpec& spec);

    const NetworkSpec& spec() const { return spec_; }
    std::uint32_t nodes() const { return static_cast<std::uint32_t>(spec_.nodes.size()); }
    bool forwards(NodeId node) const { return spec_.nodes[node] == Role::forwarder; }
    /// In the order of the links. A position in this list is the node's own number for the port.
    Edges edges(NodeId node) const { return {spec_, ports_of(node)}; }
    std::uint32_t number_of(PortId port) const;

    LinkState state_of(LinkId link) const { return {profiles_of(link), is_up(link)}; }
    std::uint32_t profile_number(PortId port) const { return profiles_of(port / 2)[port % 2]; }
    const LinkProfile& profile_of(PortId port) const { return spec_.profiles[profile_number(port)]; }
    bool is_up(LinkId link) const { return down_.empty() || !down_[link]; }
    /// Returns whether the link is now different.
    bool apply(const LinkChange& change);
    /// A copy without any change.
    Topology as_at_start() const;

private:
    const ProfilePair& profiles_of(LinkId link) const {
        return profiles_.empty() ? spec_.links[link].profiles : profiles_[link];
    }
    std::span<const PortId> ports_of(NodeId node) const {
        return {ports_.get() + first_port_[node], ports_.get() + first_port_[node + 1]};
    }

    const NetworkSpec& spec_;
    std::shared_ptr<std::uint32_t[]> first_port_;
    std::shared_ptr<PortId[]> ports_;
    /// By link. Each is empty until a change needs it.
    std::vector<bool> down_;
    std::vector<ProfilePair> profiles_;
};

}  // namespace fmsim::models
