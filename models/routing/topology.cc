#include "models/routing/topology.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace fmsim::models {

Topology::Topology(const NetworkSpec& spec)
    : spec_(spec), first_edge_(spec.nodes.size() + 1), edges_(2 * spec.links.size()) {
    for (const LinkSpec& link : spec.links) {
        ++first_edge_[link.a];
        ++first_edge_[link.b];
    }
    std::partial_sum(first_edge_.begin(), first_edge_.end(), first_edge_.begin());
    for (auto port = static_cast<PortId>(edges_.size()); port-- > 0;) {
        edges_[--first_edge_[spec.source_of(port)]] = {spec.peer_of(port), port};
    }
}

std::uint32_t Topology::number_of(PortId port) const {
    const auto all = edges(spec_.source_of(port));
    return static_cast<std::uint32_t>(std::ranges::lower_bound(all, port, {}, &Edge::port) - all.begin());
}

bool Topology::apply(const LinkChange& change) {
    if (states_.empty()) {
        for (const LinkSpec& link : spec_.links) states_.push_back({link.profiles, true});
    }
    LinkState& state = states_[change.link];
    if (change.kind == LinkChange::Kind::set) return std::exchange(state.profiles, change.profiles) != change.profiles;
    const bool up = change.kind == LinkChange::Kind::up;
    return std::exchange(state.up, up) != up;
}

}  // namespace fmsim::models
