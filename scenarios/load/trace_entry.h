// The traffic kind that takes its flows from a file.
#pragma once

#include "scenarios/import/trace.h"
#include "scenarios/load/entry.h"

namespace fmsim::scenarios {

FlowPlan plan_trace(Entry& entry);

/// The keys beside `file`.
TraceOptions read_trace_options(Node& keys);

}  // namespace fmsim::scenarios
