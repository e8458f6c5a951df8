# find_package(fmsim) gives the libraries fmsim::fm, fmsim::sim, fmsim::models and fmsim::scenarios, the shared
# library of the C interfaces as fmsim::c, and the command as fmsim::fmsim.
include(CMakeFindDependencyMacro)

# The libraries are C++ and static, so even a C program is linked as C++, and with what they use.
if(NOT CMAKE_CXX_COMPILER_LOADED)
  enable_language(CXX)
endif()
find_dependency(Threads)
find_dependency(fmt)
find_dependency(OpenSSL)
find_dependency(pugixml)
find_dependency(yaml-cpp)
find_dependency(ZLIB)
list(PREPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_LIST_DIR}")
find_dependency(METIS)
find_dependency(Sodium)
list(POP_FRONT CMAKE_MODULE_PATH)

include("${CMAKE_CURRENT_LIST_DIR}/fmsim-targets.cmake")
