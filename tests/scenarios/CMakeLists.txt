fmsim_test(import_test
  SOURCES text_test.cc import_formats_test.cc import_graph_test.cc import_meaning_test.cc import_traffic_test.cc
  LIBRARIES fmsim::scenarios)
fmsim_test(load_test
  SOURCES inputs_test.cc irregular_links_test.cc limits_test.cc load_test.cc maps_test.cc migrate_inputs_test.cc
          presets_test.cc servers_test.cc shorthand_test.cc switches_test.cc traffic_test.cc written_keys_test.cc
  LIBRARIES fmsim::scenarios)
fmsim_test(schedule_test SOURCES import_schedule_test.cc LIBRARIES fmsim::scenarios ZLIB::ZLIB)
if(TARGET Protozero::Protozero)
  target_sources(schedule_test PRIVATE import_chakra_test.cc)
  target_link_libraries(schedule_test PRIVATE Protozero::Protozero)
endif()
fmsim_test(report_test SOURCES job_report_test.cc report_test.cc results_test.cc LIBRARIES fmsim::scenarios)
fmsim_test(collectives_test SOURCES collectives_test.cc LIBRARIES fmsim::scenarios fmsim_model_runs)
add_dependencies(collectives_test ndp_plugin)
target_compile_definitions(collectives_test PRIVATE FMSIM_NDP="$<TARGET_FILE:ndp_plugin>")
