# The launcher's side of the adapters.
add_library(fmsim_supervisor STATIC program.cc side_by_side.cc supervisor.cc)
fmsim_configure(fmsim_supervisor)
target_link_libraries(fmsim_supervisor PUBLIC fmsim::fm PRIVATE fmt::fmt)

# Their common part within a rank. From an archive, the linker would take no function that only replaces another.
add_library(fmsim_adapter OBJECT EXCLUDE_FROM_ALL
  file_calls.cc held_files.cc held_output.cc journal.cc program.cc rank.cc replay.cc side_effects.cc streams.cc
  witness.cc)
fmsim_configure(fmsim_adapter)
target_link_libraries(fmsim_adapter PUBLIC fmsim::sim fmt::fmt ${CMAKE_DL_LIBS})
# The fortified headers define some of the replaced functions inline.
target_compile_options(fmsim_adapter PRIVATE -U_FORTIFY_SOURCE)

# fmsim_adapter(NAME SOURCE...): the library that `fmsim launch --NAME` preloads. It is apart from the others because
# ns-2 and ns-3 are under the GPL.
function(fmsim_adapter name)
  add_library(fmsim_${name} MODULE ${ARGN})
  fmsim_configure(fmsim_${name})
  target_link_libraries(fmsim_${name} PRIVATE fmsim_adapter)
  # Whatever a preloaded library exports replaces the program's own, and the program's templates would replace ours.
  target_link_options(fmsim_${name} PRIVATE LINKER:--exclude-libs,ALL LINKER:-Bsymbolic-functions)
  set_target_properties(fmsim_${name} PROPERTIES
    OUTPUT_NAME fmsim-${name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} VISIBILITY_INLINES_HIDDEN ON)
  install(TARGETS fmsim_${name} DESTINATION ${CMAKE_INSTALL_LIBDIR}/fmsim)
  add_dependencies(fmsim_product fmsim_${name})
endfunction()

add_subdirectory(ns2)
add_subdirectory(ns3)
