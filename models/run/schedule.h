#pragma once

#include <vector>

#include "models/routing/routes.h"
#include "sim/partition.h"

namespace fmsim::models {

/// Follows the link changes of a spec, as every rank does: the links as they are, and routes over the links as they
/// were a convergence time ago.
class Schedule {
public:
    /// Begins with every change before `start` made, and with routes that are yet to be searched.
    Schedule(const NetworkSpec& spec, const Destinations& destinations, Time start);

    const Topology& topology() const { return topology_; }
    const Routes& routes() const { return routes_; }

    /// Does a piece of the first searches, and returns whether they are complete. All ranks of the team call this.
    bool search_some(sim::Team& team) { return routes_.search_some(team); }
    /// Does a piece of the repairs that are due at `now`, ahead of apply, and returns whether they are complete.
    bool repair_some(Time now);
    /// A round that stops here spends little time on repairs. Long ones then come between rounds, piece by piece.
    Time end_of_round() const;

    /// When a link or a route changes next.
    Time next_change() const { return std::min(link_time(next_link_change_), route_time(next_route_change_)); }

    /// Makes the changes that are due at `now`, and calls `changed` with the number of each that alters a link.
    template <class Changed>
    void apply(Time now, Changed changed) {
        while (!repair_some(now)) continue;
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
    Topology known_at(Time start);

    const NetworkSpec& spec_;
    std::size_t next_link_change_ = 0;
    std::size_t next_route_change_ = 0;
    Topology topology_;
    Routes routes_;
    /// The numbers of the changes that may need repairs.
    std::vector<std::uint32_t> costly_changes_;
};

/// The links as channels, each with the least delay that it ever has.
std::vector<sim::Channel> channels_of(const NetworkSpec& spec);

}  // namespace fmsim::models
