#pragma once

#include <algorithm>
#include <vector>

#include "models/spec.h"

namespace fmsim::models {

struct Period {
    Time from;
    Time to;
};

/// Leaves the same times in periods that are in order, and neither overlap nor are empty.
inline void merge(std::vector<Period>& periods) {
    std::ranges::sort(periods, {}, &Period::from);
    std::size_t kept = 0;
    for (const Period period : periods) {
        if (kept > 0 && period.from <= periods[kept - 1].to) {
            periods[kept - 1].to = std::max(periods[kept - 1].to, period.to);
        } else if (period.from < period.to) {
            periods[kept++] = period;
        }
    }
    periods.resize(kept);
}

/// A part of a run's time.
class Periods {
public:
    explicit Periods(std::vector<Period> periods) : periods_(std::move(periods)) {
        merge(periods_);
        length_from_.resize(periods_.size() + 1);
        for (std::size_t i = periods_.size(); i-- > 0;)
            length_from_[i] = length_from_[i + 1] + periods_[i].to - periods_[i].from;
    }

    const std::vector<Period>& all() const { return periods_; }
    /// How much of it lies after `time`.
    Time length_after(Time time) const {
        const auto next = std::ranges::upper_bound(periods_, time, {}, &Period::to);
        if (next == periods_.end()) return {};
        return length_from_[next - periods_.begin()] - std::max(time - next->from, Time{});
    }

private:
    std::vector<Period> periods_;
    std::vector<Time> length_from_;
};

}  // namespace fmsim::models
