#pragma once

#include <vector>

#include <fmsim/models/wire_time.h>
#include "models/spec.h"

namespace fmsim::models {

/// A recorded rate as a function of the run's time. A look-up goes through an index by time, so its cost does not
/// follow the trace's length.
class RateTrace {
public:
    struct Step {
        Time at;
        BitRate rate;
    };
    /// A chance to deliver, as a Mahimahi trace lists them.
    struct Opportunity {
        Time at;
        std::uint64_t bytes;
    };

    /// An opportunity's bytes leave in this time before it. A rate thus stays finite, and each packet has a time of
    /// its own.
    static constexpr Time opportunity_width = std::chrono::microseconds(1);

    /// The steps begin at 0 and rise in time, and some rate is above 0. They repeat every `period`, which is after the
    /// last of them; with `never`, the last rate stays. Throws std::invalid_argument otherwise.
    explicit RateTrace(const std::vector<Step>& steps, Time period = sim::never);
    /// Their times rise, are multiples of `grain` and are above 0. They repeat from the last one.
    static RateTrace of_opportunities(const std::vector<Opportunity>& opportunities, Time grain);

    /// What can leave from the start of the run until `time`.
    sim::Uint128 picobits_until(Time time) const;
    /// When picobits_until reaches `picobits`, which it has not at `from`; `never` if it does not.
    Time time_of(sim::Uint128 picobits, Time from) const;
    /// How much of the time until then is an outage. The gaps between opportunities are none.
    Time outage_until(Time time) const;

    /// Of opportunities, the mean over the grain that `time` lies in.
    BitRate rate_at(Time time) const;
    /// Above 0. Over a period, or else up to the last step, unless that has the only rate.
    BitRate mean_rate() const { return mean_; }
    /// At any instant.
    BitRate peak_rate() const { return peak_; }
    /// In no span does more leave than this rate carries in the span and one grain.
    BitRate highest_rate() const { return highest_; }
    /// 0 unless it is of opportunities.
    Time grain() const { return grain_; }
    bool ends_in_outage() const { return period_ == sim::never && pieces_.back().rate == BitRate{}; }

private:
    struct Piece {
        sim::Uint128 picobits_before;
        Time at;
        BitRate rate;
        Time outage_before;
    };

    /// For a time within the first period.
    std::size_t piece_at(Time time) const;

    std::vector<Piece> pieces_;
    Time period_;
    sim::Uint128 picobits_per_period_ = 0;
    Time outage_per_period_{};
    /// Entry n is the piece in force at n times `index_width_`.
    std::vector<std::uint32_t> index_;
    Time index_width_;
    Time grain_{};
    BitRate mean_, peak_, highest_;
};

/// No bit leaves faster than this.
inline BitRate peak_rate(const NetworkSpec& spec, const LinkProfile& link) {
    return link.trace == none ? link.rate : spec.rate_traces[link.trace]->peak_rate();
}

/// No packet of `bytes`, without the link's overhead, leaves in less time.
inline Time least_wire_time(const NetworkSpec& spec, const LinkProfile& link, std::uint32_t bytes) {
    if (link.trace == none) return wire_time(bytes + link.overhead_bytes, link.rate);
    return std::max(sending_time(bytes + link.overhead_bytes, peak_rate(spec, link)), Time{1});
}

}  // namespace fmsim::models
