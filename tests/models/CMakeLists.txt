add_library(fmsim_model_runs STATIC random_network.cc runs.cc)
fmsim_configure(fmsim_model_runs)
target_compile_options(fmsim_model_runs PRIVATE -O1)
target_link_libraries(fmsim_model_runs PUBLIC fmsim::models fmsim_fake_job fmt::fmt)

fmsim_test(models_test
  SOURCES balancer_rules_test.cc balancers_test.cc paths_ahead_test.cc
          classes_test.cc defaults_test.cc driven_test.cc flow_list_test.cc irregular_links_test.cc
          laws_test.cc links_test.cc linux_tcp_test.cc
          one_answer_test.cc packed_batch_test.cc plugins_test.cc restore_test.cc roce_test.cc routes_test.cc
          trace_test.cc transports_test.cc uet_rules_test.cc uet_test.cc workload_test.cc
  LIBRARIES fmsim_model_runs)
set_source_files_properties(routes_test.cc PROPERTIES COMPILE_OPTIONS -O1)

fmsim_test(servers_test SOURCES servers_test.cc LIBRARIES fmsim_model_runs fmsim::scenarios)

foreach(plugin IN ITEMS closed_loop ndp)
  add_library(${plugin}_plugin MODULE ${PROJECT_SOURCE_DIR}/docs/examples/${plugin}.cc)
  fmsim_configure(${plugin}_plugin)
  target_include_directories(${plugin}_plugin PRIVATE $<TARGET_PROPERTY:fmsim_models,INTERFACE_INCLUDE_DIRECTORIES>)
endforeach()
add_dependencies(models_test ndp_plugin)
set_source_files_properties(plugins_test.cc trace_test.cc PROPERTIES
  COMPILE_DEFINITIONS FMSIM_NDP="$<TARGET_FILE:ndp_plugin>")

add_test(NAME layers_test COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/layers_test.py)

# The search for counter-examples on a larger scale, and the digests to compare between compilers and machines.
add_executable(search_networks search_networks.cc)
fmsim_configure(search_networks)
target_link_libraries(search_networks PRIVATE fmsim_model_runs)

add_test(NAME pins_test COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/../pins/pins_test.py $<TARGET_FILE:fmsim>)
