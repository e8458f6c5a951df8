// Says why a schedule, with a graph for each rank, cannot finish.
#pragma once

#include "scenarios/import/schedule/builder.h"

namespace fmsim::scenarios {

enum class Stage : std::uint8_t { waiting, started, ended };
/// How far each operation of each rank has come.
using Stages = std::vector<std::vector<Stage>>;

/// Refuses a schedule in which the counts alone show that a send or a receive stays unmatched.
///
/// Leaves to wildcards only the sends that outnumber the receives of their source and tag. Taking another would be
/// certain to hang. MPI keeps its collectives' messages from wildcards, but a GOAL file of its trace does not.
void count_partners(ScheduleBuilder& builder);

/// `stages` is where a run has come to a stop. Does nothing if that is the end, or if other timing might get further.
/// The schedule must have passed count_partners.
void refuse_certain_deadlock(const ScheduleBuilder& builder, const Stages& stages);

}  // namespace fmsim::scenarios
