#pragma once

#include <map>
#include <span>
#include <vector>

#include <fmsim/models/wire_time.h>
#include "models/spec.h"

namespace fmsim::models {

/// Each port's rate as a function of time. The listed changes are known beforehand, so a packet's departure can follow
/// them. A driver's are added when their time has come.
class RateSchedule {
public:
    struct Step {
        Time at;
        BitRate rate;
    };

    explicit RateSchedule(const NetworkSpec& spec);

    /// It must be the latest of its link.
    void add(const LinkChange& change);

    /// The port's changes of rate, in order.
    std::span<const Step> steps_of(PortId port) const;
    /// The first change after `time`, or `never`.
    Time next_change(PortId port, Time time) const;
    /// When `bytes` that begin to leave at `from` have left.
    Time sent_by(PortId port, Time from, std::uint64_t bytes) const;
    /// What can leave in that time.
    sim::Uint128 picobits_between(PortId port, Time from, Time to) const;

private:
    struct Outlook {
        BitRate rate;
        std::span<const Step> later;
    };
    Outlook outlook(PortId port, Time time) const;

    const NetworkSpec& spec_;
    std::map<PortId, std::vector<Step>> steps_;
};

}  // namespace fmsim::models
