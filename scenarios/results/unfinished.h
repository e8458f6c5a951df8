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
    /// Names a collective that no further time would have ended, and the cause. Empty if there is none.
    std::string hung_collective() const;

private:
    /// Flows of one kind, of which a message names the first few.
    struct Listed {
        void add(models::FlowId flow, const models::FlowResult& result);
        std::string text(auto describe) const;

        std::vector<std::pair<models::FlowId, models::FlowResult>> first;
        std::size_t count = 0;
    };

    std::vector<models::FlowId> causes_of_doom() const;

    const Scenario& scenario_;
    sim::Time end_;
    Listed gave_up_, cut_short_, waiting_, too_late_;
    /// The next two are kept only if there are collectives.
    bool has_collectives_;
    std::vector<bool> arrived_;
    std::vector<std::pair<models::FlowId, sim::Time>> times_of_giving_up_;
};

}  // namespace fmsim::scenarios
