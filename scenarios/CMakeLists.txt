# Each folder adds its own sources and the libraries that they need.
fmsim_library(scenarios)
target_link_libraries(fmsim_scenarios PUBLIC fmsim_models)

add_subdirectory(text)
add_subdirectory(import)
add_subdirectory(load)
add_subdirectory(results)
add_subdirectory(run)
add_subdirectory(drive)
add_subdirectory(report)
add_subdirectory(explain)
add_subdirectory(cli)
add_subdirectory(python)
