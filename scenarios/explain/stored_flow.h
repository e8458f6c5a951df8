// The flow to explain, as flows.csv has it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "models/results.h"
#include "scenarios/text/input_error.h"

namespace fmsim::scenarios {

struct ChosenFlow {
    models::FlowId id;
    /// As in "the highest slowdown".
    std::string measure;
};

/// The flow that the report lists first, or without any transfer, the flow that delivered least. `end` is the time that
/// the run reached. Those within a server are passed over. Throws InputError if there is none.
ChosenFlow worst_flow(const std::filesystem::path& table, const models::NetworkSpec& spec, sim::Time end);

/// What a flow's packets did, by its row. Ideal times are left out, as they follow from no packet.
class StoredFlow {
public:
    /// Throws InputError if there is no such row.
    StoredFlow(const std::filesystem::path& table, models::FlowId flow);

    bool has_started(sim::Time end) const;
    /// The first cell that is not what `again` would give.
    std::optional<std::string> first_difference(const models::FlowResult& again) const;

private:
    models::FlowId flow_;
    Location where_;
    /// Nothing for a column that the release did not write.
    std::vector<std::optional<std::string>> cells_;
    models::FlowResult begun_;
};

}  // namespace fmsim::scenarios
