#pragma once

#include <fmsim/fm/endpoint.h>

#include <vector>

#include "sim/waiting/meter.h"

namespace fmsim::sim {

/// What a team notes about its own rank.
struct Ledger {
    WaitMeter meter;
    const char* call;  ///< The public call that the rank is in.
    std::uint64_t grants = 0;
    std::uint64_t bytes_sent = 0;
    std::vector<ChannelWait> channel_waits;                            ///< By the channel's sender.
    std::chrono::nanoseconds rested{};                                 ///< As Part::resting.
    std::chrono::nanoseconds next_progress = std::chrono::seconds(1);  ///< When `--stats` next shows any.

    ChannelWait longest_channel_wait() const {
        return channel_waits.empty() ? ChannelWait{} : std::ranges::max(channel_waits, {}, &ChannelWait::waited);
    }
};

/// While this exists, the time counts as waiting, and a deadlock names the ledger's call.
class Waiting {
public:
    Waiting(fm::Endpoint& endpoint, Ledger& ledger) : name_(endpoint, ledger.call), meter_(ledger.meter) {
        meter_.begin_wait();
    }
    Waiting(const Waiting&) = delete;
    Waiting& operator=(const Waiting&) = delete;
    ~Waiting() { meter_.end_wait(); }

private:
    fm::CallName name_;
    WaitMeter& meter_;
};

}  // namespace fmsim::sim
