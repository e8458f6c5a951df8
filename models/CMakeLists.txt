fmsim_library(models
  core/archive.cc
  core/site.cc
  links/deadlock.cc
  links/fabric.cc
  links/held_ports.cc
  links/held_ports_archive.cc
  links/held_ports_state.cc
  links/marking.cc
  links/ports.cc
  links/rate_schedule.cc
  links/shared_buffer.cc
  network.cc
  registry.cc
  routing/all_paths.cc
  routing/routes.cc
  routing/topology.cc
  run/collect.cc
  run/rank.cc
  run/sampler.cc
  run/schedule.cc
  run/workload.cc
  survey.cc
  transports/endpoints.cc
  transports/flow_table.cc
  transports/hosts.cc
  transports/ideal_times.cc
  transports/launcher.cc
  transports/roce_receivers.cc
  transports/roce_senders.cc
  transports/tcp_receivers.cc
  transports/tcp_senders.cc
)
target_link_libraries(fmsim_models PUBLIC fmsim::sim PRIVATE ${CMAKE_DL_LIBS})
# Plugins and their hosts compile the registry's templates.
target_compile_features(fmsim_models PUBLIC cxx_std_20)
