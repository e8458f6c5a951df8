#pragma once

#include "sim/federate/members.h"

namespace fmsim::sim {

/// What `fmsim launch --stats` shows of a federation with a network. The hub writes it to standard error.
class HubStats {
public:
    HubStats(Team& team, const Members& members) : team_(team), members_(members), grants_(members.count()) {}

    void count_grant(int federate) { ++grants_[federate]; }
    /// Most calls show nothing.
    void show_progress(Time now);
    /// Takes the report that each spoke sends after its last grant.
    void show_summary(Time now);

private:
    std::string progress(std::chrono::nanoseconds elapsed, Time now) const;

    Team& team_;
    const Members& members_;
    std::vector<std::uint64_t> grants_;
    std::chrono::nanoseconds next_progress_ = std::chrono::seconds(1);
};

}  // namespace fmsim::sim
