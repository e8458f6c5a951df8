find_package(Boost 1.74 REQUIRED CONFIG)
target_link_libraries(fmsim_scenarios PRIVATE $<BUILD_INTERFACE:Boost::headers>)

target_sources(fmsim_scenarios PRIVATE
  csv.cc
  decimal.cc
  files.cc
  input_error.cc
  shell_word.cc
  units.cc
)
