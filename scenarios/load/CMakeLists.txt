find_package(yaml-cpp REQUIRED)
# The target got its namespace in yaml-cpp 0.8.
target_link_libraries(fmsim_scenarios PRIVATE $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)

target_sources(fmsim_scenarios PRIVATE
  action_log.cc
  after.cc
  entry.cc
  events.cc
  file_snapshot.cc
  generators.cc
  graph.cc
  imported_topology.cc
  includes.cc
  inputs.cc
  links.cc
  loader.cc
  migrate_inputs.cc
  migration.cc
  model_keys.cc
  node.cc
  node_range.cc
  overrides.cc
  presets.cc
  program_entry.cc
  queue_checks.cc
  rate_traces.cc
  reach.cc
  record.cc
  scenario.cc
  schedule_files.cc
  schema.cc
  servers.cc
  steering.cc
  switching.cc
  topology.cc
  trace_entry.cc
  traffic.cc
  transports.cc
  values.cc
  yaml.cc
  yaml_writer.cc
)
