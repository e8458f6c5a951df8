#include "models/routing/topology.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace fmsim::models {

Topology::Topology(const NetworkSpec& spec)
    : spec_(spec), first_port_(new std::uint32_t[spec.nodes.size() + 1]()), ports_(new PortId[2 * spec.links.size()]) {
    for (LinkId link = 0; link < spec.links.size(); ++link) {
        if (spec.is_scale_up(link)) continue;
        ++first_port_[spec.links[link].a];
        ++first_port_[spec.links[link].b];
    }
    std::partial_sum(first_port_.get(), first_port_.get() + nodes() + 1, first_port_.get());
    for (auto port = static_cast<PortId>(2 * spec.links.size()); port-- > 0;) {
        if (!spec.is_scale_up(port / 2)) ports_[--first_port_[spec.source_of(port)]] = port;
    }
}

std::uint32_t Topology::number_of(PortId port) const {
    const auto all = ports_of(spec_.source_of(port));
    return static_cast<std::uint32_t>(std::ranges::lower_bound(all, port) - all.begin());
}

Topology Topology::as_at_start() const {
    Topology copy = *this;
    copy.down_.clear();
    copy.profiles_.clear();
    return copy;
}

bool Topology::apply(const LinkChange& change) {
    const LinkState before = state_of(change.link), after = before.after(change);
    if (after.profiles != before.profiles) {
        if (profiles_.empty()) {
            profiles_.resize(spec_.links.size());
            std::ranges::transform(spec_.links, profiles_.begin(), &LinkSpec::profiles);
        }
        profiles_[change.link] = after.profiles;
    }
    if (after.is_up != before.is_up) {
        down_.resize(spec_.links.size());
        down_[change.link] = !after.is_up;
    }
    return after != before;
}

}  // namespace fmsim::models
