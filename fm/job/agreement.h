#pragma once

#include <fmsim/fm/job.h>

#include "fm/job/monitor.h"

namespace fmsim::fm {

/// Collective. It is a bad_setup, the same on every rank, if the ranks do not belong in one job: they differ in their
/// options or their task, or run different builds of one program. `kernel` is as in an Identity, and `mpi_program` is
/// this rank's number among the programs of an mpirun.
void check_agreement(Monitor& monitor, const JobOptions& options, const std::string& kernel, int mpi_program);

}  // namespace fmsim::fm
