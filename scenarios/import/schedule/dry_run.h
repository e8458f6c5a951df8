#pragma once

#include "scenarios/import/schedule/builder.h"

namespace fmsim::scenarios {

/// Goes through a schedule that has a graph for each rank, as if messages took no time. Refuses it if a send or a
/// receive has no partner, or if it hangs whatever the timing.
///
/// All ranks of a group must begin its collectives in one order, which their dependencies may leave open. They get the
/// order of this run, which is known not to hang, and lets those go first that are ready first.
void dry_run(ScheduleBuilder& builder);

}  // namespace fmsim::scenarios
