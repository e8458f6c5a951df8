#pragma once

#include "models/routing/all_paths.h"
#include "models/routing/route_walk.h"
#include "models/transports/flow_table.h"

namespace fmsim::models {

/// What a flow would take alone in the network as it is now. Times are `never` where there is no route.
struct Ideal {
    Time fct = sim::never;
    Time send = sim::never;
    Time base_rtt = sim::never;
    /// Of the first link, and of the slowest.
    BitRate line_rate;
    BitRate least_rate;
};

class IdealTimes {
public:
    IdealTimes(const RouteWalk& walk, FlowTable& flows);

    /// For a flow that starts: notes its ideal times in its record.
    Ideal note(FlowIndex flow);
    /// For a flow that its source is done with: lowers them, if the network has become better meanwhile.
    void revise(FlowIndex flow);

private:
    Ideal of(FlowIndex flow);

    RouteWalk walk_;
    FlowTable& flows_;
    /// Only where a flow's packets may take any of its paths.
    std::optional<AllPaths> all_paths_;
};

/// When a cbr flow's packet `number` leaves, counted from its start.
Time cbr_offset(const TransportSpec& transport, std::uint64_t number);

}  // namespace fmsim::models
