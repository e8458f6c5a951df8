#pragma once

#include <tcl.h>

namespace fmsim::sim::ns2 {

/// Takes over the Tcl commands that reach outside the process. Rank 0 alone carries them out, and the other ranks get
/// its results. They keep their names and stay commands of C, so a script's error reads as it does in plain ns.
void take_over_outside_commands(Tcl_Interp* tcl);

}  // namespace fmsim::sim::ns2
