target_sources(fmsim_scenarios PRIVATE
  checkpoint.cc
  checkpoint_files.cc
  corrections.cc
  gather_results.cc
  output.cc
  partition_file.cc
  plan.cc
  rank_facts.cc
  replay.cc
  run_scenario.cc
  runner.cc
  same_scenario.cc
  sources.cc
  state_transfer.cc
  stopped_run.cc
  sweep.cc
  sweep_table.cc
  temporary_folder.cc
)
target_link_libraries(fmsim_scenarios PUBLIC fmsim_fm)
