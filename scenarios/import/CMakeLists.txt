find_package(nlohmann_json REQUIRED GLOBAL)
find_package(pugixml REQUIRED GLOBAL)

target_sources(fmsim_scenarios PRIVATE
  attributed_graph.cc
  dot.cc
  dot_tokens.cc
  geography.cc
  gml.cc
  graph.cc
  graph_builder.cc
  graphml.cc
  htsim.cc
  htsim_topo.cc
  line_reader.cc
  link_attributes.cc
  link_lists.cc
  node_link.cc
  nvswitches.cc
  pair_lists.cc
  quick_count.cc
  rate_trace.cc
  repetita.cc
  rocketfuel.cc
  size_cdf.cc
  sndlib.cc
  stated_units.cc
  trace.cc
  xml_file.cc
)
target_link_libraries(fmsim_scenarios PRIVATE pugixml::pugixml $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

add_subdirectory(schedule)
