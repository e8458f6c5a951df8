#pragma once

#include <tcl.h>

#include <limits>
#include <span>
#include <vector>

#include "sim/adapters/ns2/objects.h"

namespace fmsim::sim::ns2 {

struct Placement {
    std::vector<int> rank_of;  ///< By site.
    /// The shortest delay of a link between two ranks, in seconds.
    double lookahead = std::numeric_limits<double>::infinity();
    /// The objects to which links deliver.
    std::vector<ObjectId> link_ends;

    int rank(const Object& object) const { return rank_of[object.site]; }
};

/// Gives sites to the nodes, the links, the objects in `busy` and all that belongs with them; and ranks to the sites.
/// The sites do not depend on the number of ranks. Throws if a link is not as the module knows them.
Placement place(Objects& objects, std::span<const ObjectId> busy, Tcl_Interp* tcl, int ranks);

}  // namespace fmsim::sim::ns2
