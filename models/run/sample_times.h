#pragma once

#include "models/spec.h"

namespace fmsim::models {

/// The multiples of a record's interval, which must not be 0, that lie in its window.
class SampleTimes {
public:
    explicit SampleTimes(const RecordSpec& record)
        : interval_(record.interval),
          before_(record.start == Time{} ? 0 : (record.start - Time{1}) / interval_),
          last_(std::min(record.stop, sim::max_time) / interval_) {}

    /// The multiple before the first. A rate is the difference of two samples, so one is taken here too, unless this
    /// is 0. It gets no row.
    Time baseline() const { return before_ * interval_; }
    /// The next time at which a sample is taken, or `never`.
    Time next_after(Time time) const {
        const auto number = std::max(std::min(time, sim::max_time) / interval_ + 1, before_);
        return number <= last_ ? number * interval_ : sim::never;
    }
    /// How many there are up to and including `time`.
    std::uint64_t count_until(Time time) const {
        return std::max(std::min(time / interval_, last_), before_) - before_;
    }

private:
    Time interval_;
    /// In intervals.
    Time::rep before_, last_;
};

}  // namespace fmsim::models
