option(FMSIM_FUZZ "Build the fuzz targets as libFuzzer programs; needs Clang" OFF)

# fmsim_fuzzer(NAME SOURCES file... LIBRARIES target...): fuzz_NAME, from NAME.cc and the code under test. SOURCES are
# relative to the project, and are compiled again with instrumentation. Without FMSIM_FUZZ only NAME.cc is compiled,
# so that it cannot fall behind.
function(fmsim_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 fuzzer "" "" "SOURCES;LIBRARIES")
  if(FMSIM_FUZZ)
    list(TRANSFORM fuzzer_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/)
    add_executable(fuzz_${name} ${name}.cc ${fuzzer_SOURCES})
    set(sanitizers -fsanitize=fuzzer,address,undefined,float-cast-overflow -fno-sanitize-recover=all)
    target_compile_options(fuzz_${name} PRIVATE -O1 -g1 ${sanitizers})
    target_link_options(fuzz_${name} PRIVATE ${sanitizers})
  else()
    add_library(fuzz_${name} OBJECT ${name}.cc)
    target_compile_options(fuzz_${name} PRIVATE -O0)
  endif()
  fmsim_configure(fuzz_${name})
  foreach(layer IN ITEMS fm sim models scenarios)
    target_include_directories(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR}/${layer}/include)
  endforeach()
  target_link_libraries(fuzz_${name} PRIVATE fmt::fmt ${fuzzer_LIBRARIES})
endfunction()

file(GLOB text RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/scenarios/text/*.cc)
file(GLOB importers RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/scenarios/import/*.cc)
list(APPEND importers models/link/rate_trace.cc)
file(GLOB loader RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/scenarios/load/*.cc)
find_package(yaml-cpp REQUIRED)
fmsim_fuzzer(text SOURCES ${text})
fmsim_fuzzer(partition_file SOURCES ${text} scenarios/run/partition_file.cc)
fmsim_fuzzer(importers SOURCES ${text} ${importers} LIBRARIES pugixml::pugixml nlohmann_json::nlohmann_json)
fmsim_fuzzer(rate_trace SOURCES ${text} scenarios/import/line_reader.cc scenarios/import/rate_trace.cc models/link/rate_trace.cc)
get_target_property(schedules fmsim_scenarios SOURCES)
list(FILTER schedules INCLUDE REGEX "/import/schedule/")
list(TRANSFORM schedules REPLACE ".*/import/schedule/" "scenarios/import/schedule/")
set(schedule_libraries nlohmann_json::nlohmann_json ZLIB::ZLIB $<TARGET_NAME_IF_EXISTS:Protozero::Protozero>)
foreach(name IN ITEMS goal aicb chakra)
  fmsim_fuzzer(${name}
    SOURCES ${text} ${schedules} scenarios/import/line_reader.cc models/program/schedule/description.cc
    LIBRARIES ${schedule_libraries})
endforeach()
foreach(name IN ITEMS scenario action_log)
  fmsim_fuzzer(${name}
    SOURCES ${text} ${importers} ${schedules} ${loader}
    LIBRARIES fmsim_models pugixml::pugixml ${schedule_libraries}
              $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)
  target_compile_definitions(fuzz_${name} PRIVATE FMSIM_SMALL_LIMITS)
endforeach()
file(GLOB converters RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/scenarios/convert/*.cc)
list(REMOVE_ITEM converters scenarios/convert/convert.cc)
foreach(name IN ITEMS roce_config htsim_arguments)
  fmsim_fuzzer(${name}
    SOURCES ${text} ${importers} ${converters} scenarios/load/node.cc scenarios/load/yaml.cc scenarios/load/yaml_writer.cc
    LIBRARIES pugixml::pugixml nlohmann_json::nlohmann_json
              $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)
  target_compile_definitions(fuzz_${name} PRIVATE FMSIM_SMALL_LIMITS)
endforeach()
fmsim_fuzzer(wire_frames SOURCES fm/deadlock.cc fm/endpoint.cc fm/engine.cc fm/inbox.cc fm/long_messages.cc
  fm/job/hosts.cc fm/outgoing.cc fm/pacing.cc fm/tcp/address.cc
  LIBRARIES fmsim_fm)
fmsim_fuzzer(checkpoint
  SOURCES models/core/archive.cc scenarios/results/encoding.cc scenarios/results/flow_spool.cc
          scenarios/results/output_file.cc scenarios/results/scratch.cc scenarios/run/checkpoint.cc
  LIBRARIES Sodium::Sodium)
fmsim_fuzzer(packed_batch SOURCES models/core/extension.cc models/run/event_block.cc models/run/packed_batch.cc
  LIBRARIES fmsim_sim)
