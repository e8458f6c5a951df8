#pragma once

#include <vector>

#include "sim/synchronizer.h"
#include "sim/team.h"
#include "sim/waiting/report.h"

namespace fmsim::sim {

/// Which ranks may send to which, as far as one rank needs to know. Lookaheads are without their margins.
struct RankGraph {
    /// Learns it from the other ranks, which all do the same.
    RankGraph(Team& team, std::span<const Neighbour> neighbours, Part own_part);

    Part part;                          ///< This rank's.
    std::vector<int> working;           ///< In order.
    std::vector<Neighbour> receivers;   ///< Of this rank, each once.
    std::vector<int> senders;           ///< To this rank.
    std::vector<Time> lookahead_to;     ///< From this rank, by rank; `never` without a channel.
    std::vector<Time> least_lookahead;  ///< Of each rank to any other; `never` if it sends to none.
    Time shortest = never;              ///< The extremes of all ranks' lookaheads.
    Time longest{0};

    /// By sender, and as declared: the channel to this rank, and the one with the sender's least lookahead.
    std::vector<ChannelWait> channels_here;
    std::vector<ChannelWait> shortest_channels;
};

}  // namespace fmsim::sim
