// A packet has room for the headers of all protocols, unless the script has removed some.
#pragma once

#include <tcl.h>

#include <string>
#include <vector>

namespace fmsim::sim::ns2 {

/// For each byte of a packet's headers, whether a class that runs in parallel can write to it.
std::vector<bool> bytes_in_use(Tcl_Interp* tcl, std::size_t header_bytes);

/// Those of the headers that such classes use which the script has removed.
std::vector<std::string> removed_headers(Tcl_Interp* tcl);

}  // namespace fmsim::sim::ns2
