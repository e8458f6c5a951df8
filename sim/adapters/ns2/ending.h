#pragma once

#include <tcl.h>

#include <string_view>

namespace fmsim::sim::ns2 {

/// Whether the event that is running `script` is sure to be the last: the script, or a procedure that it is in now,
/// comes to an `exit` or a `halt` that depends on no condition. That is how a `finish` is written.
bool must_end(Tcl_Interp* tcl, std::string_view script);

}  // namespace fmsim::sim::ns2
