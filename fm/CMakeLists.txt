find_package(OpenSSL 3 REQUIRED)

fmsim_library(fm
  clock.cc deadlock.cc endpoint.cc engine.cc inbox.cc job_key.cc long_messages.cc outbox.cc outgoing.cc
  pacing.cc sealer.cc waiting.cc
  c/libsynk.cc c/nodeinfo.cc
  job/agreement.cc job/children.cc job/control_groups.cc job/control_link.cc job/cpus.cc job/environment.cc
  job/exit_watch.cc job/hosts.cc
  job/job.cc job/launch.cc job/monitor.cc job/place_marks.cc job/placement.cc job/processes.cc job/remote_script.cc
  job/rendezvous.cc job/roster.cc job/slurm.cc job/spawn.cc job/standalone.cc job/wiring.cc
  shm/bulk_copier.cc shm/doorbell.cc shm/shm_transport.cc
  buffer_pool.cc tcp/address.cc tcp/connections.cc tcp/greeting.cc tcp/sockets.cc tcp/stream.cc tcp/tcp_transport.cc
)
target_link_libraries(fmsim_fm PRIVATE OpenSSL::SSL Sodium::Sodium Threads::Threads ${CMAKE_DL_LIBS})

add_subdirectory(gm)
add_subdirectory(mpi)
