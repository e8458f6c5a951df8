#pragma once

#include <fmsim/sim/time.h>

#include <cstdint>
#include <span>
#include <vector>

#include "sim/huge_pages.h"
#include "sim/partition.h"
#include "sim/synchronizer.h"

namespace fmsim::sim {

/// Who runs where, and how soon processes can reach each other.
struct ProcessGraph {
    std::span<const std::int32_t> owners;
    std::span<const Channel> channels;
    /// Besides the channels, any process may send to any other after this long.
    Time common_lookahead = never;
    /// Runs all events of this rank in time order, for processes that share state.
    bool in_time_order = false;
};

/// Where each process is: on another rank, or in a group of this one. Processes that can reach each other within
/// a slot of the wheel are in one group, so different groups can run a slot in any order.
class Placement {
public:
    static constexpr std::uint32_t remote = 0x80000000;

    Placement(const ProcessGraph& graph, int rank, int ranks);

    /// A group's number, or `remote` plus a rank.
    std::uint32_t operator[](std::uint32_t process) const { return places_[process]; }
    unsigned group_bits() const { return group_bits_; }
    void regroup(Time slot_width);

    /// The widest slot that needs no groups but those of zero delay, and that no window cuts.
    Time natural_width() const { return natural_width_; }
    /// The longest delay of any channel, on any rank.
    Time longest_delay() const { return longest_delay_; }
    Time lookahead_to(int rank) const { return lookaheads_[rank]; }
    std::vector<Neighbour> neighbours() const;
    /// No other rank can have events, or this one can have none.
    bool is_alone() const { return is_alone_; }
    bool is_idle() const { return is_idle_; }
    std::size_t local_processes() const { return local_processes_; }
    /// What regrouping costs, in about the units of moving one event.
    std::size_t size() const { return places_.size() + local_channels_.size(); }

private:
    struct LocalChannel {
        std::uint32_t a, b;
        Time delay;
    };

    LargeVector<std::uint32_t> places_;
    unsigned group_bits_ = 0;
    std::vector<LocalChannel> local_channels_;
    std::vector<Time> lookaheads_;
    Time one_group_above_;
    Time natural_width_ = never;
    Time longest_delay_{};
    std::size_t local_processes_;
    bool is_alone_;
    bool is_idle_;
};

}  // namespace fmsim::sim
