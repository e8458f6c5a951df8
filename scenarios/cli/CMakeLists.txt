find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(fmsim
  bench_fm_command.cc
  bench_phold_command.cc
  check_command.cc
  command_line.cc
  console.cc
  convert_command.cc
  earliest_arrivals.cc
  explain_command.cc
  failure.cc
  federate_command.cc
  inputs.cc
  job_arguments.cc
  launch_command.cc
  launch_programs.cc
  main.cc
  report_command.cc
  run_commands.cc
  schema_command.cc
  served_network.cc
  stop_signals.cc
  sweep_command.cc
  sweep_ranking.cc
)
fmsim_configure(fmsim)
fmsim_precompile_headers(fmsim)
set_target_properties(fmsim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(fmsim PRIVATE fmsim_scenarios fmsim_supervisor fmsim_fm fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json)

file(RELATIVE_PATH adapter_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/fmsim)
set_source_files_properties(launch_command.cc PROPERTIES COMPILE_DEFINITIONS FMSIM_ADAPTER_FOLDER="${adapter_folder}")
