#pragma once

#include "models/trace/charges.h"
#include "models/trace/flow_trace.h"
#include "models/trace/pause_origins.h"

namespace fmsim::models {

/// Fills in the trace's queues, competitors and pauses from the charges of its critical path.
void add_blame(FlowTrace& trace, const ChargeTree::Sums& charges, const FlowKeys& keys, const PauseOrigins& origins);

}  // namespace fmsim::models
