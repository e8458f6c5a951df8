#pragma once

#include <optional>

#include "sim/adapters/ns2/host.h"
#include "sim/adapters/ns2/output.h"
#include "sim/adapters/ns2/peers.h"
#include "sim/adapters/ns2/placement.h"
#include "sim/adapters/ns2/stage.h"

namespace fmsim::sim::ns2 {

/// What the parts of the module share.
struct World {
    explicit World(Tcl_Interp* interpreter) : tcl(interpreter) {}

    bool is_mine(Site site) const { return placement->rank_of[site] == peers.rank(); }

    Tcl_Interp* tcl;
    Peers peers;
    Host host;
    Objects objects;
    PacketUids packet_uids{peers.size()};
    Output output{peers, packet_uids, tcl};
    Stage stage;
    std::optional<Placement> placement;  ///< From the start of the run.
};

}  // namespace fmsim::sim::ns2
