find_package(nlohmann_json REQUIRED)

# page.html names its style sheet and scripts as @FILE@. The whole is compiled in, as one string literal.
set(parts style.css format.js plot.js layout.js topology.js flows.js series.js run.js jobs.js calls.js timeline.js
          main.js)
foreach(name IN LISTS parts ITEMS page.html)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${name})
  file(READ page/${name} ${name})
endforeach()
string(CONFIGURE "${page.html}" page @ONLY)
file(CONFIGURE OUTPUT page_source.h CONTENT [[constexpr const char* page_source = R"page(@page@)page";
]] @ONLY)

target_sources(fmsim_scenarios PRIVATE
  call_report.cc
  comparison.cc
  events.cc
  flow_figures.cc
  iterations.cc
  job_report.cc
  link_figures.cc
  page.cc
  report.cc
  series.cc
  standings.cc
  stored_files.cc
  stored_keys.cc
  stored_runs.cc
  table_reader.cc
  timeline.cc
  worst_flows.cc
)
target_link_libraries(fmsim_scenarios PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
set_source_files_properties(page.cc TARGET_DIRECTORY fmsim_scenarios
  PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
