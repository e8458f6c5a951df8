// What a driver did, as JSON Lines. docs/results.md describes the format.
#pragma once

#include "scenarios/load/steering.h"

namespace fmsim::scenarios {

inline constexpr const char* action_log_name = "driver.jsonl";

/// Makes the loader's scenario one that repeats the actions.
void read_action_log(const Inputs::File& file, Loader& loader);

/// Adds a transfer to a scenario of Driver::transfers. They must come in the order of DriveSpec::tags.
void add_transfer(Scenario& scenario, const models::TimedMessage& transfer, std::uint64_t tag);

/// Writes the log of a run while that goes on.
class ActionLog {
public:
    explicit ActionLog(models::Driver driver);

    // These give the action to `steering`, and then note it. Their keys are JSON.
    void change_links(Time at, std::string_view event, Steering& steering);
    void add_traffic(Time at, std::string_view entry, Steering& steering);
    void hold(const models::HoldChange& change, Steering& steering);

    /// With the transfers and the end that the scenario's spec has.
    std::string finish(const Scenario& scenario);

private:
    void note(Time at, const Node& action);

    std::string text_;
};

}  // namespace fmsim::scenarios
