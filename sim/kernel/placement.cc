#include "sim/kernel/placement.h"

#include <algorithm>
#include <bit>
#include <stdexcept>

#include "sim/disjoint_sets.h"
#include "sim/kernel/wheel.h"

namespace fmsim::sim {

Placement::Placement(const ProcessGraph& graph, int rank, int ranks)
    : lookaheads_(ranks, graph.common_lookahead),
      one_group_above_(graph.in_time_order ? Time{} : graph.common_lookahead) {
    places_.reserve(graph.owners.size());
    for (const std::int32_t owner : graph.owners) places_.push_back(owner == rank ? 0 : remote | owner);
    local_processes_ = static_cast<std::size_t>(std::ranges::count(graph.owners, rank));
    // With a common lookahead all ranks are neighbours.
    const bool may_stand_by = graph.common_lookahead == never && !graph.owners.empty();
    is_alone_ = ranks == 1 || (may_stand_by && local_processes_ == graph.owners.size());
    is_idle_ = may_stand_by && local_processes_ == 0;
    const auto consider = [this](Time delay) {
        if (delay >= SlotScale::least_width) natural_width_ = std::min(natural_width_, delay);
        longest_delay_ = std::max(longest_delay_, delay);
    };
    if (graph.common_lookahead != never) consider(graph.common_lookahead);
    for (const Channel& channel : graph.channels) consider(channel.delay);
    if (natural_width_ == never) natural_width_ = std::chrono::microseconds(1);
    longest_delay_ = std::max(longest_delay_, natural_width_);
    for (const Channel& channel : graph.channels) {
        const int a = graph.owners[channel.a];
        const int b = graph.owners[channel.b];
        if (a != b && channel.delay <= Time{})
            throw std::invalid_argument("the partition cuts a channel of zero delay");
        if (a == rank && b == rank) {
            // No slot is wider than the longest delay.
            if (channel.delay < longest_delay_) local_channels_.push_back({channel.a, channel.b, channel.delay});
        } else if (a == rank || b == rank) {
            Time& lookahead = lookaheads_[a == rank ? b : a];
            lookahead = std::min(lookahead, channel.delay);
        }
    }
    lookaheads_[rank] = never;
    regroup(natural_width_);
}

void Placement::regroup(Time slot_width) {
    const bool one_group = slot_width > one_group_above_;
    DisjointSets joined(places_.size());
    for (const LocalChannel& channel : local_channels_) {
        if (channel.delay < slot_width) joined.join(channel.a, channel.b);
    }
    const std::vector<std::uint32_t> firsts = joined.least_members();
    std::uint32_t groups = 0;
    for (std::uint32_t process = 0; process < places_.size(); ++process) {
        if (places_[process] & remote) continue;
        const std::uint32_t first = firsts[process];
        places_[process] = one_group ? 0 : first == process ? groups++ : places_[first];
    }
    group_bits_ = groups ? static_cast<unsigned>(std::bit_width(groups - 1)) : 0;
}

std::vector<Neighbour> Placement::neighbours() const {
    std::vector<Neighbour> neighbours;
    for (std::size_t rank = 0; rank < lookaheads_.size(); ++rank) {
        if (lookaheads_[rank] != never) neighbours.push_back({static_cast<int>(rank), lookaheads_[rank]});
    }
    return neighbours;
}

}  // namespace fmsim::sim
