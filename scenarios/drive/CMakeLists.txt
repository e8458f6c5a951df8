target_sources(fmsim_scenarios PRIVATE
  callbacks.cc
  driven_run.cc
  driven_scenario.cc
  gathered.cc
  network.cc
)
