// Why the jobs that a run left unfinished did not go on.
#pragma once

#include <fmsim/models/program.h>

#include <vector>

#include "models/flow_list.h"

namespace fmsim::models {

/// The sender of a persistent connection has given up.
struct GiveUp {
    std::uint32_t program;
    NodeId from;
    NodeId to;
    FlowId row;  ///< Of the first message that was not acknowledged, or `none`.
    Time at;
};

/// A host that has not finished its program.
struct Stall {
    std::uint32_t program;
    NodeId host;
    /// A program that it has to finish first, or `none`.
    std::uint32_t after;
    std::vector<Wait> waits;
};

struct Stalls {
    std::vector<Stall> hosts;      ///< By program, and then by host.
    std::vector<GiveUp> give_ups;  ///< By time, and then by their other members.
};

}  // namespace fmsim::models
