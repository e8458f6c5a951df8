# The library that `fmsim launch --ns2` preloads. It needs Tcl's headers, but nothing of ns-2 until it runs.
option(FMSIM_NS2 "Build the ns-2 adapter where Tcl 8.6 is installed" ON)
if(NOT FMSIM_NS2)
  return()
endif()

find_path(FMSIM_TCL_INCLUDE_DIR tcl8.6/tcl.h)
find_library(FMSIM_TCL_LIBRARY tcl8.6)
if(NOT FMSIM_TCL_INCLUDE_DIR OR NOT FMSIM_TCL_LIBRARY)
  message(STATUS "Tcl 8.6 was not found: building without the ns-2 adapter")
  return()
endif()

fmsim_adapter(ns2
  calls.cc classes.cc crossings.cc ending.cc engine.cc event_queue.cc headers.cc hooks.cc host.cc objects.cc output.cc
  outside.cc packet_uids.cc peers.cc placement.cc serial_order.cc session.cc statics.cc tcl_values.cc)
target_include_directories(fmsim_ns2 SYSTEM PRIVATE ${FMSIM_TCL_INCLUDE_DIR}/tcl8.6)
target_link_libraries(fmsim_ns2 PRIVATE ${FMSIM_TCL_LIBRARY})
