// What Linux adds to the TCP of the RFCs: the keys, and a sender's state for them.
#pragma once

#include "models/transport/tcp/rack.h"
#include "models/transport/tcp/reduction.h"
#include "models/transport/tcp/window_use.h"

namespace fmsim::models {

struct Refinements {
    bool rack = false;
    bool tail_loss_probe = false;
    bool prr = false;
    bool undo = false;
    bool pacing = false;
    bool pacing_bursts = false;
    bool restart_after_idle = false;
    bool window_validation = false;
    bool small_queues = false;
    bool linux_timer = false;

    friend bool operator==(const Refinements&, const Refinements&) = default;
};

/// RFC 8985, section 7.
struct TailLossProbe {
    Time due = sim::never;
    /// Of the probe that has had no answer yet, with the end of what had been sent by then; else `never`.
    Time sent_at = sim::never;
    std::uint64_t end = 0;
    bool is_resend = false;
    bool waits_for_turn = false;

    void fields(Fields& field);
};

struct RefinedSender {
    Rack rack;
    TailLossProbe probe;
    RateReduction reduction;
    Undo undo;
    WindowUse use;

    /// Linux's timer goes by the highest variation of each round trip, from which it comes down slowly.
    Time round_variation{};
    Time held_variation{};

    Time last_sent_at{};
    /// When the packets so far would have left, had each kept to the pacing rate.
    Time burst_ends{};
    std::uint32_t in_burst = 0;
    /// Packets that it has put into its host's queue since it last had a turn at the NIC.
    std::uint32_t pushed = 0;
    /// Since the window's use was last noted.
    bool has_sent = false;
    /// Such a control is left to itself after a pause too.
    bool control_paces = false;

    void fields(Fields& field);
};

/// What an acknowledgement has changed on the scoreboard.
struct AckNews {
    /// In packets, in order or not.
    std::uint64_t arrived = 0;
    bool advances = false;
    /// It advances over a packet that has been resent.
    bool fills_resent_hole = false;
    /// It is a D-SACK.
    bool reports_duplicate = false;
    bool shows_loss = false;
};

}  // namespace fmsim::models
