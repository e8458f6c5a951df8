// Which message held up a job.
#pragma once

#include <fmsim/models/registry.h>

#include <functional>
#include <optional>

#include "models/spec.h"

namespace fmsim::models {

/// An iteration of a job, or a run of a collective.
struct JobSpan {
    std::uint32_t program;
    Time start;
    /// `never` if it did not end.
    Time finish;
};

struct Holdup {
    std::uint64_t message;
    /// The most by which one of its chunks came later than its sender's link alone would have let it.
    Time delay;
    bool is_critical;
};

struct HoldupSearch {
    /// False if nothing ends at the span's finish.
    bool repeats;
    /// None if no message of the job was in the fabric during the span.
    std::optional<Holdup> holdup;
};

/// Runs the network in this process to the span's end, and finds the message in the fabric that was delayed most on its
/// critical path; or, if there is none on that path, anywhere. For a span that did not end, it is the one that has been
/// under way longest. `on_round` is as for trace_flow. Throws a RunFailure.
HoldupSearch find_holdup(NetworkSpec spec, const Registry& registry, const JobSpan& span,
                         const std::function<void(Time)>& on_round = {});

}  // namespace fmsim::models
