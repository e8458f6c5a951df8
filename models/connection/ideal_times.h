#pragma once

#include "models/connection/flow_table.h"
#include "models/routing/all_paths.h"
#include "models/routing/route_walk.h"

namespace fmsim::models {

/// What a flow would take alone in the network as it is now. Times are `never` where there is no route.
struct Ideal {
    Time fct = sim::never;
    Time send = sim::never;
    Route route;
};

class IdealTimes {
public:
    IdealTimes(const RouteWalk& walk, FlowTable& flows);

    /// For a flow that starts: notes its ideal times in its record.
    Ideal note(FlowIndex flow);
    Route route_of(FlowIndex flow) { return of(flow).route; }
    /// For a flow that its source is done with: lowers them, if the network has become better meanwhile.
    void revise(FlowIndex flow);

private:
    Ideal of(FlowIndex flow);

    RouteWalk walk_;
    FlowTable& flows_;
    /// The load balancer may send each packet another way.
    const bool switches_spray_;
    AllPaths all_paths_;
};

/// When a stream's packet `number` leaves, counted from its start.
Time stream_offset(const TransportTraits& traits, std::uint64_t number);

}  // namespace fmsim::models
