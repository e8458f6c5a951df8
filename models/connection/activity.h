#pragma once

#include <vector>

#include "models/core/archive.h"
#include "models/core/periods.h"

namespace fmsim::models {

/// From the first start of a flow or a job to the last start that the spec plans. Gaps between those arrivals are part
/// of the load.
inline Period arrival_period(const NetworkSpec& spec) {
    FlowList::Starts starts = spec.flows.timed_starts_before(spec.duration, spec.listed().flows);
    for (const ProgramSpec& program : std::span(spec.programs).first(spec.listed().programs)) {
        if (program.job && program.after.empty() && program.start < spec.duration)
            starts = {std::min(starts.first, program.start), std::max(starts.last, program.start)};
    }
    return {starts.first, starts.last};
}

/// When a rank's senders were busy, which is to say not waiting for a timeout. Only what follows the arrivals is kept.
class Activity {
public:
    explicit Activity(const NetworkSpec& spec) : arrivals_end_(arrival_period(spec).to) {}

    void add(Period period) {
        if (period.to <= arrivals_end_) return;
        periods_.push_back(period);
        if (periods_.size() < merge_at_) return;
        merge(periods_);
        merge_at_ = 2 * periods_.size() + 1024;
    }
    const std::vector<Period>& periods() const { return periods_; }

    /// Reading adds to what is here.
    void archive(Archive& archive) {
        std::vector<Period> saved = periods_;
        merge(saved);
        archive.list("busy", saved, [&](Period& period) {
            archive.finite("from", period.from);
            archive.finite("to", period.to);
            if (archive.reading()) add(period);
        });
    }

private:
    Time arrivals_end_;
    std::vector<Period> periods_;
    std::size_t merge_at_ = 1024;
};

}  // namespace fmsim::models
