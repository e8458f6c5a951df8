#pragma once

#include <optional>
#include <span>
#include <vector>

#include "models/routing/routes.h"
#include "sim/partition.h"

namespace fmsim::models {

/// Follows the link changes of a spec, as every rank does: the links as they are, and routes over the links as they
/// were a convergence time ago.
class Schedule {
public:
    /// Begins with every change before `start` made. All ranks of the team call this.
    Schedule(const NetworkSpec& spec, std::vector<bool> destinations, Time start, sim::Team& team);

    const Topology& topology() const { return topology_; }
    const Routes& routes() const { return routes_; }

    /// When a link or a route changes next.
    Time next_change() const { return std::min(link_time(next_link_change_), route_time(next_route_change_)); }

    /// Makes the changes that are due at `now`, and calls `changed` with the number of each that alters a link.
    template <class Changed>
    void apply(Time now, Changed changed) {
        if (follow_routes(now + Time{1})) routes_ = Routes(*known_, destinations_);
        for (; link_time(next_link_change_) == now; ++next_link_change_) {
            if (topology_.apply(spec_.changes[next_link_change_])) changed(next_link_change_);
        }
    }

private:
    Time link_time(std::size_t change) const {
        return change < spec_.changes.size() ? spec_.changes[change].at : sim::never;
    }
    Time route_time(std::size_t change) const {
        return sim::saturating_add(link_time(change), spec_.routing.convergence);
    }
    /// Lets routing know the changes that reach it before `time`. Returns whether routes may differ now.
    bool follow_routes(Time time);
    Routes first_routes(Time start, sim::Team& team);

    const NetworkSpec& spec_;
    std::vector<bool> destinations_;
    std::size_t next_link_change_ = 0;
    std::size_t next_route_change_ = 0;
    Topology topology_;
    /// What routing knows; only where there are changes.
    std::optional<Topology> known_;
    Routes routes_;
};

/// The links as channels, each with the least delay that it ever has.
std::vector<sim::Channel> channels_of(const NetworkSpec& spec);

}  // namespace fmsim::models
