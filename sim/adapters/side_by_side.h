// A launch of several programs, of which one is for an adapter.
#pragma once

#include "sim/adapters/supervisor.h"

namespace fmsim::sim::adapters {

/// `supervision.ranks` has the ranks of all programs, and `count` of them from `first` are the adapter's.
///
/// That program starts alone. If it joins a job before its simulation runs, it starts again without the adapter, as one
/// rank of the others' job. Otherwise it keeps its own ranks, and the others start as a job beside it.
/// Returns the status of the first that fails, or 0.
int launch_side_by_side(const Supervision& supervision, int first, int count);

}  // namespace fmsim::sim::adapters
