// Why a flow of a stored run took as long as it did.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "models/trace/flow_trace.h"
#include "scenarios/run/sources.h"

namespace fmsim::scenarios {

struct Explanation {
    Scenario scenario;
    models::FlowId flow = 0;
    /// By which it is the worst; empty for a flow that the user chose.
    std::string measure;
    models::FlowTrace trace;
    /// If not, the flows are numbered as they would be if all jobs had rows.
    bool has_stored_row = true;
};

/// Runs the folder's scenario again with a flow traced, by default the message that held up the slowest iteration, or
/// else the worst flow. The folder is only read. Throws
/// InputError, or std::runtime_error if that does not give the flow's stored row.
Explanation explain(const std::filesystem::path& results, std::optional<std::uint64_t> flow, const Build& build,
                    const std::function<void(sim::Time reached)>& on_round = {});

struct CauseName {
    std::string_view key;
    std::string_view meaning;
};
const CauseName& name_of(models::Cause cause);

/// Neither ends with a line end.
std::string as_text(const Explanation& explanation);
std::string as_json(const Explanation& explanation);

}  // namespace fmsim::scenarios
