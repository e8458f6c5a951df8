#pragma once

#include <map>
#include <set>
#include <span>
#include <vector>

#include <fmsim/models/wire_time.h>
#include "models/spec.h"

namespace fmsim::models {

/// Each port's rate as a function of time. The listed changes are known beforehand, so a packet's departure can follow
/// them. A driver's are added when their time has come.
class RateSchedule {
public:
    /// As in LinkProfile.
    struct Step {
        Time at;
        BitRate rate;
        const RateTrace* trace;
        bool in_outage;
    };
    /// When something has left, rounded up to a picosecond.
    struct End {
        Time at;
        /// Under a trace, what else could leave until then. A packet that follows at once uses it: else the rounding
        /// would push the last packet of each opportunity into the next.
        std::uint64_t spare_picobits = 0;
    };

    explicit RateSchedule(const NetworkSpec& spec);

    /// It must be the latest of its link.
    void add(const LinkChange& change);

    /// The port's changes of rate, in order.
    std::span<const Step> steps_of(PortId port) const;
    /// Whether it has a trace or an outage at any time.
    bool may_stall(PortId port) const { return spec_.profile_of(port).may_stall() || stalling_.contains(port); }
    /// The first change after `time`, or `never`.
    Time next_change(PortId port, Time time) const;

    /// When `bytes` that begin to leave at `from` have left. An outage with no known end does not hold them: they go on
    /// at LinkProfile::rate.
    End end_of(PortId port, End from, std::uint64_t bytes) const;
    Time sent_by(PortId port, Time from, std::uint64_t bytes) const { return end_of(port, {from}, bytes).at; }
    /// The first time from `time` on at which a bit can leave, or `never`.
    Time resumes_at(PortId port, Time time) const;

    /// What can leave in that time.
    sim::Uint128 picobits_between(PortId port, Time from, Time to) const;
    /// The same without the times at which the link is down.
    sim::Uint128 picobits_while_up(PortId port, Time from, Time to) const;
    /// How much of that time is an outage.
    Time outage_between(PortId port, Time from, Time to) const;

private:
    struct Outlook {
        /// It begins at the time that was asked for.
        Step now;
        std::span<const Step> later;
    };
    Step step_of(const LinkProfile& link, Time at) const;
    Outlook outlook(PortId port, Time time) const;
    /// Adds up `part(step, until)` over the steps in that time.
    auto sum_between(PortId port, Time from, Time to, auto part) const;

    const NetworkSpec& spec_;
    std::map<PortId, std::vector<Step>> steps_;
    /// The ports to which a change gives a trace or an outage.
    std::set<PortId> stalling_;
    /// By link: whether it is up from each time on. A driver's changes may come before some that are listed.
    std::map<LinkId, std::multimap<Time, bool>> switches_;
};

}  // namespace fmsim::models
