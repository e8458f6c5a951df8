# The settings that every target of the project shares.
function(fmsim_configure target)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  # A fused multiply-add rounds differently, and only some machines have one.
  target_compile_options(${target} PRIVATE
    -ffp-contract=off -fno-semantic-interposition
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
    $<$<COMPILE_LANGUAGE:CXX>:-Wnon-virtual-dtor -Woverloaded-virtual>
    $<$<BOOL:${FMSIM_WERROR}>:-Werror>)
  # A project that fetches fmsim and names no build type still wants a fast simulator.
  target_compile_options(${target} PRIVATE $<$<CONFIG:>:-O2>)
  # g++ 12 sees overlapping copies in std::string's operator+ where there are none.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
endfunction()

# Reading these for each file would be a third of the first build. A compiler cache works better without this, and
# a strict build should see only what each file includes.
function(fmsim_precompile_headers target)
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU" OR CMAKE_CXX_COMPILER_LAUNCHER OR FMSIM_WERROR)
    return()
  endif()
  target_precompile_headers(${target} PRIVATE
    <algorithm> <array> <chrono> <cmath> <deque> <filesystem> <functional> <map> <memory> <optional> <set> <span>
    <stdexcept> <string> <string_view> <unordered_map> <utility> <vector> <fmt/format.h>)
  # Through a precompiled header, g++ 12 reports its false findings in std::string under these names.
  target_compile_options(${target} PRIVATE -Wno-stringop-overflow -Wno-array-bounds)
endfunction()

# One of the layers, as fmsim::NAME. What lies under its include/ is installed; other headers are private.
function(fmsim_library name)
  add_library(fmsim_${name} STATIC ${ARGN})
  add_library(fmsim::${name} ALIAS fmsim_${name})
  fmsim_configure(fmsim_${name})
  fmsim_precompile_headers(fmsim_${name})
  set_target_properties(fmsim_${name} PROPERTIES EXPORT_NAME ${name})
  target_include_directories(fmsim_${name} PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_compile_features(fmsim_${name} INTERFACE cxx_std_20)
  target_link_libraries(fmsim_${name} PRIVATE fmt::fmt)
  install(TARGETS fmsim_${name} EXPORT fmsim)
  install(DIRECTORY include/ TYPE INCLUDE OPTIONAL)
  add_dependencies(fmsim_product fmsim_${name})
endfunction()
