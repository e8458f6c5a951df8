#pragma once

#include <fmsim/sim/transfers.h>

#include <deque>

#include "sim/federate/host_names.h"
#include "sim/federate/star_messages.h"

namespace fmsim::sim {

/// A federate's synchronizer where the federation has a network: all that it sends and hears goes through the Hub.
/// Its ranks are federates' ids, and the run is one round.
class Spoke final : public Synchronizer {
public:
    /// Waits until the network is ready. `team` and `participant` must outlive it.
    Spoke(Team& team, int hub_rank, Participant& participant);

    /// These two come before the first request.
    void declare(std::span<const Neighbour> neighbours);
    void watch(std::string_view host);

    /// The caller must not pass `now` before its next request.
    void start(Time now, std::string_view from, std::string_view to, std::uint64_t bytes, std::uint64_t tag);
    /// `never` if there is none.
    Time next_arrival() const { return arrivals_.empty() ? never : arrivals_.front().time; }
    Transfers::Arrival take_arrival();
    /// Those that have come, and all that will.
    void ignore_arrivals();

    void send(int to, Time earliest, std::span<const std::byte> batch) override;
    /// There is no limit and no pause.
    Grant request(Time limit, bool wants_pause) override;
    Protocol protocol() const override { return Protocol::window; }

private:
    Team& team_;
    const int hub_;
    Participant& participant_;
    const bool reports_;  ///< For --stats.
    std::uint64_t max_bytes_ = 0;
    HostNames hosts_{{}};
    StarRequest request_;
    std::deque<TimedTransfer> arrivals_;
    bool ignores_arrivals_ = false;
};

}  // namespace fmsim::sim
