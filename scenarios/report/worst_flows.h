#pragma once

#include <cstdint>
#include <vector>

#include "models/results.h"

namespace fmsim::scenarios {

/// A transfer that has started.
struct RankedFlow {
    /// `end` is the time that the run reached.
    RankedFlow(std::uint64_t number, std::uint64_t size, const models::FlowResult& flow, sim::Time end);

    std::uint64_t id;
    std::uint64_t bytes;
    bool finished;
    /// Up to its finish, or else the run's end.
    sim::Time taken;
    /// That over its ideal time. Without one it is 0, or infinite for a flow that did not finish: it had no route.
    double slowdown;
};

/// Keeps the worst of the flows that it is given: first the unfinished, then by slowdown, then by the time taken.
class WorstFlows {
public:
    void add(const RankedFlow& flow);
    /// The worst first.
    const std::vector<RankedFlow>& flows() const { return flows_; }

private:
    std::vector<RankedFlow> flows_;
};

}  // namespace fmsim::scenarios
