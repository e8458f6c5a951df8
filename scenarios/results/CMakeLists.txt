find_package(Boost 1.74 REQUIRED CONFIG)
find_package(nlohmann_json REQUIRED)

target_sources(fmsim_scenarios PRIVATE
  calls_table.cc
  captures.cc
  completions.cc
  encoding.cc
  experiment.cc
  file_modes.cc
  flow_spool.cc
  folder.cc
  folder_contents.cc
  folder_lock.cc
  job_tables.cc
  json.cc
  output_file.cc
  provenance.cc
  ranking.cc
  recording.cc
  run_facts.cc
  scratch.cc
  stalled_jobs.cc
  summary.cc
  table_file.cc
  tables.cc
  unfinished.cc
)
target_link_libraries(fmsim_scenarios PRIVATE
  $<BUILD_INTERFACE:Boost::headers> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> Sodium::Sodium)
set_source_files_properties(provenance.cc TARGET_DIRECTORY fmsim_scenarios
  PROPERTIES COMPILE_DEFINITIONS FMSIM_VERSION="${PROJECT_VERSION}")
