#pragma once

#include <functional>
#include <span>

#include "models/core/periods.h"
#include "models/flow_shares.h"
#include "models/results.h"
#include "models/stalls.h"
#include "sim/team.h"

namespace fmsim::models {

class Rank;

/// The outcome of a run up to now, piece by piece, for a caller that cannot hold it all. All ranks together call the
/// constructor, counters, stalls and gather_ports.
class Collector {
public:
    /// Takes the results of some links' ports, from the first of a link on.
    using TakePorts = std::function<void(PortId first, std::span<const PortResult>)>;

    Collector(Rank& rank, sim::Team& team);

    /// The same on every rank.
    const Totals& totals() const { return totals_; }
    /// This rank's shares that Network::take_finished does not give yet.
    FlowShares unfinished();
    /// On rank 0, for every flow, before gather_ports.
    FlowResult result_of(const FlowSpec& flow, const FlowSum& sum);
    /// On rank 0, `take` gets all ports in order.
    void gather_ports(const TakePorts& take);
    /// These two are empty but on rank 0.
    std::vector<CounterResult> counters();
    Stalls stalls();

private:
    void add_load(const FlowSpec& stream, const FlowResult& result);

    Rank& rank_;
    sim::Team& team_;
    Totals totals_;
    /// On rank 0: the time in which flows were arriving, and later whenever one was sending.
    std::vector<Period> loaded_;
    std::size_t merge_at_ = 0;
};

/// See Network::collect.
Results collect_results(Rank& rank, sim::Team& team);

}  // namespace fmsim::models
