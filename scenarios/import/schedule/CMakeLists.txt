find_package(ZLIB REQUIRED GLOBAL)

target_sources(fmsim_scenarios PRIVATE
  aicb.cc
  builder.cc
  chakra.cc
  chakra_groups.cc
  deadlock.cc
  dry_run.cc
  goal.cc
  goal_binary.cc
  goal_text.cc
  gzip.cc
  schedule.cc
)
target_link_libraries(fmsim_scenarios PRIVATE ZLIB::ZLIB)

# Optional, as conda-forge has no protozero.
option(FMSIM_CHAKRA "Read Chakra traces where protozero is installed" ON)
if(FMSIM_CHAKRA)
  find_package(Protozero GLOBAL)
endif()
if(Protozero_FOUND)
  target_sources(fmsim_scenarios PRIVATE chakra_file.cc)
  target_link_libraries(fmsim_scenarios PRIVATE $<BUILD_INTERFACE:Protozero::Protozero>)
else()
  message(STATUS "Building without Chakra traces, which need protozero")
  target_sources(fmsim_scenarios PRIVATE chakra_left_out.cc)
endif()
