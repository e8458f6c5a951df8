# Ranks in one process, for any test that compares rank counts: support/fake_job.h.
add_library(fmsim_fake_job STATIC ../support/fake_job.cc ../support/fiber.cc)
fmsim_configure(fmsim_fake_job)
target_link_libraries(fmsim_fake_job PUBLIC fmsim::sim)

fmsim_test(sync_test SOURCES balancer_test.cc federate_test.cc hub_test.cc simulated_cluster.cc synchronizer_test.cc
  waiting_test.cc ns2/event_queue_test.cc ${PROJECT_SOURCE_DIR}/sim/adapters/ns2/event_queue.cc LIBRARIES fmsim_fake_job)
fmsim_test(partition_test SOURCES partition_test.cc repartition_test.cc LIBRARIES fmsim::sim)

add_executable(launched_program launched_program.cc ../support/no_leak_check_after_fork.cc)
fmsim_configure(launched_program)
target_compile_options(launched_program PRIVATE -O0)
target_link_libraries(launched_program PRIVATE fmsim::scenarios)
add_test(NAME launched_test COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/launched_test.py
  $<TARGET_FILE:fmsim> $<TARGET_FILE:launched_program> ${PROJECT_SOURCE_DIR}/tests/e2e/scenarios)

add_executable(transfers_program transfers_program.cc)
fmsim_configure(transfers_program)
target_compile_options(transfers_program PRIVATE -O0)
target_link_libraries(transfers_program PRIVATE fmsim::scenarios fmt::fmt)
add_test(NAME network_federate_test COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/network_federate_test.py
  $<TARGET_FILE:fmsim> $<TARGET_FILE:transfers_program> $<BOOL:$<TARGET_PROPERTY:fmsim_fm,FMSIM_HAS_MPI>>)

if(TARGET fmsim_ns3)
  add_executable(ns3_program ns3/habits.cc ns3/program.cc)
  fmsim_configure(ns3_program)
  fmsim_use_ns3(ns3_program core network internet point-to-point csma applications traffic-control stats flow-monitor)
  target_compile_options(ns3_program PRIVATE -O0)
  add_dependencies(ns3_program fmsim fmsim_ns3)
  add_test(NAME ns3_test COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/ns3_test.py $<TARGET_FILE:fmsim> $<TARGET_FILE:ns3_program>)

  add_executable(ns3_federate ns3/federate.cc)
  fmsim_configure(ns3_federate)
  fmsim_use_ns3(ns3_federate core)
  target_compile_options(ns3_federate PRIVATE -O0)
  target_link_libraries(ns3_federate PRIVATE fmsim::sim)
  add_test(NAME ns3_launch_test COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/ns3_launch_test.py $<TARGET_FILE:fmsim>
    $<TARGET_FILE:ns3_program> $<TARGET_FILE:ns3_federate> $<TARGET_FILE:transfers_program>)
else()
  fmsim_skipped_test(ns3_test "built without the ns-3 adapter")
  fmsim_skipped_test(ns3_launch_test "built without the ns-3 adapter")
endif()
fmsim_test(kernel_test SOURCES kernel_test.cc LIBRARIES fmsim_fake_job)

add_executable(pdns_program pdns_program.c)
fmsim_configure(pdns_program)
target_include_directories(pdns_program PRIVATE ${PROJECT_SOURCE_DIR}/sim/include/fmsim)
target_link_libraries(pdns_program PRIVATE fmsim::sim)
add_test(NAME pdns_test COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/pdns_test.py
  $<TARGET_FILE:fmsim> $<TARGET_FILE:pdns_program>
  $<$<BOOL:$<TARGET_PROPERTY:fmsim_fm,FMSIM_HAS_LIBFABRIC>>:gm> $<$<BOOL:$<TARGET_PROPERTY:fmsim_fm,FMSIM_HAS_MPI>>:mpi>)

if(TARGET fmsim_ns2)
  add_test(NAME ns2_test COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/ns2/adapter_test.py $<TARGET_FILE:fmsim>)
else()
  fmsim_skipped_test(ns2_test "built without the ns-2 adapter")
endif()
