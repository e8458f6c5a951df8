// What a run that came to its end left undone, and why.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "models/results.h"
#include "scenarios/load/scenario.h"

namespace fmsim::scenarios {

class UnfinishedFlows {
public:
    /// `end` is the time that the run reached.
    UnfinishedFlows(const Scenario& scenario, sim::Time end);

    /// Takes every flow, in order.
    void add(const models::NumberedFlow& flow, const models::FlowResult& result);

    /// One for each kind: senders that gave up, transfers that were cut short, flows that were still waiting, and
    /// a driver's that came after the end.
    std::vector<std::string> warnings() const;

private:
    /// Flows of one kind, of which a message names the first few.
    struct Listed {
        void add(models::FlowId flow, const models::FlowResult& result);
        std::string text(auto describe) const;

        std::vector<std::pair<models::FlowId, models::FlowResult>> first;
        std::size_t count = 0;
    };

    const Scenario& scenario_;
    sim::Time end_;
    Listed gave_up_, cut_short_, waiting_, too_late_;
};

}  // namespace fmsim::scenarios
