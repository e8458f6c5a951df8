find_package(METIS REQUIRED)
find_package(Boost 1.74 REQUIRED CONFIG)

fmsim_library(sim
  balance/balancer.cc
  balance/machine.cc
  balance/memory.cc
  c/federate.cc
  c/rti.cc
  disjoint_sets.cc
  federate/federate.cc
  federate/host_names.cc
  federate/hub.cc
  federate/hub_stats.cc
  federate/members.cc
  federate/seconds.cc
  federate/spoke.cc
  federate/star_messages.cc
  huge_pages.cc
  kernel/kernel.cc
  kernel/placement.cc
  kernel/rounds.cc
  kernel/simulation.cc
  kernel/slot_sorter.cc
  partition/graph.cc
  partition/groups.cc
  partition/lookahead.cc
  partition/metis_cut.cc
  partition/packing.cc
  partition/partition.cc
  partition/refiner.cc
  partition/repartition.cc
  portable_math.cc
  rough_figures.cc
  sync/collectives.cc
  sync/exchange.cc
  sync/null_message.cc
  sync/rank_graph.cc
  sync/reduction.cc
  sync/solo.cc
  sync/team_endpoint.cc
  sync/window.cc
  team.cc
  waiting/launch_stats.cc
  waiting/meter.cc
  waiting/verdict.cc
  waiting/wall_clock.cc
)
target_link_libraries(fmsim_sim PUBLIC fmsim::fm PRIVATE METIS::METIS $<BUILD_INTERFACE:Boost::headers>)

# The C interfaces of both layers as libfmsim.so, for languages that load a library while they run.
add_library(fmsim_c SHARED $<TARGET_OBJECTS:fmsim_sim> $<TARGET_OBJECTS:fmsim_fm>)
add_library(fmsim::c ALIAS fmsim_c)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/c/exports.map)
set_target_properties(fmsim_c PROPERTIES OUTPUT_NAME fmsim EXPORT_NAME c VERSION ${PROJECT_VERSION} SOVERSION 0
  LINKER_LANGUAGE CXX LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} LINK_DEPENDS ${exports})
target_link_libraries(fmsim_c PRIVATE fmsim::sim)
# A job leaves a thread and an exit handler in the library, so dlclose must not unmap it.
target_link_options(fmsim_c PRIVATE LINKER:--version-script,${exports} LINKER:-z,nodelete)
target_include_directories(fmsim_c INTERFACE
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include;${PROJECT_SOURCE_DIR}/fm/include>"
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
install(TARGETS fmsim_c EXPORT fmsim)
add_dependencies(fmsim_product fmsim_c)

add_subdirectory(adapters)
