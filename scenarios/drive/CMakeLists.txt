target_sources(fmsim_scenarios PRIVATE
  callbacks.cc
  driven_run.cc
  driven_scenario.cc
  finishing.cc
  gathered.cc
  network.cc
  readings.cc
  stepping.cc
)
