cmake_minimum_required(VERSION 3.25)
project(fmsim VERSION 0.2.0 DESCRIPTION "A parallel discrete-event network simulator" LANGUAGES C CXX)

option(FMSIM_TESTS "Build the tests" OFF)
option(FMSIM_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Targets.cmake)

# conda's compiler has a C library of its own, and cannot use the system's headers and libraries.
if(SKBUILD AND NOT /usr/include IN_LIST CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES)
  list(APPEND CMAKE_PREFIX_PATH $ENV{CONDA_PREFIX})
  list(APPEND CMAKE_SYSTEM_IGNORE_PREFIX_PATH / /usr)
  list(APPEND CMAKE_SYSTEM_IGNORE_PATH /usr/include)
endif()

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
find_package(Sodium REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

# Everything that is installed.
add_custom_target(fmsim_product)

add_subdirectory(fm)
add_subdirectory(sim)
add_subdirectory(models)
add_subdirectory(scenarios)
include(cmake/Install.cmake)

if(FMSIM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
