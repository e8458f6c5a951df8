find_package(Boost 1.74 REQUIRED CONFIG)

fmsim_library(models
  built_ins.cc
  connection/configured_transport.cc
  connection/connections.cc
  connection/connections_archive.cc
  connection/flow_table.cc
  connection/ideal_times.cc
  connection/transport_host.cc
  core/archive.cc
  core/counters.cc
  core/extension.cc
  core/rank_context.cc
  flow_list.cc
  link/node_bandwidths.cc
  link/ports.cc
  link/rate_schedule.cc
  network.cc
  nic/nics.cc
  partitioning.cc
  program/arrivals.cc
  program/collectives.cc
  program/common_keys.cc
  program/patterns.cc
  program/programs.cc
  registry.cc
  routing/all_paths.cc
  routing/routes.cc
  routing/topology.cc
  run/collect.cc
  run/event_block.cc
  run/packed_batch.cc
  run/rank.cc
  run/sampler.cc
  run/schedule.cc
  run/wire.cc
  run/workload.cc
  switch/deadlock.cc
  switch/forwarding.cc
  switch/marking.cc
  switch/pause.cc
  switch/queued_ports.cc
  switch/queued_ports_archive.cc
  switch/queued_ports_setup.cc
  switch/shared_buffer.cc
  transport/rdma/rdma.cc
  transport/rdma/receiver.cc
  transport/rdma/sender.cc
  transport/tcp/receiver.cc
  transport/tcp/sender.cc
  transport/tcp/tcp.cc
)
target_link_libraries(fmsim_models PUBLIC fmsim::sim PRIVATE ${CMAKE_DL_LIBS} $<BUILD_INTERFACE:Boost::headers>)
# Plugins and their hosts compile the registry's templates.
target_compile_features(fmsim_models PUBLIC cxx_std_20)
