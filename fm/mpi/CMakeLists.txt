option(FMSIM_MPI "Build the MPI transport where MPI is found" ON)
if(FMSIM_MPI)
  find_package(MPI QUIET COMPONENTS C)
endif()

# Where the compiler is itself a wrapper, as mpicc and Cray's cc are, FindMPI names no folder and no library: they are
# among the compiler's own. Their names differ with the vendor, so the library is known by what it defines.
function(fmsim_find_mpi_library result)
  foreach(name IN LISTS MPI_C_LIBRARIES CMAKE_C_IMPLICIT_LINK_LIBRARIES)
    set(file "${name}")
    if(NOT IS_ABSOLUTE "${name}")
      unset(file)
      find_library(file "lib${name}.so" PATHS ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES} NO_DEFAULT_PATH NO_CACHE)
    endif()
    execute_process(COMMAND ${CMAKE_NM} --dynamic --defined-only "${file}" OUTPUT_VARIABLE symbols ERROR_QUIET)
    if(symbols MATCHES " PMPI_Comm_dup[@\n]")
      set(${result} "${file}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

if(FMSIM_MPI AND MPI_C_FOUND)
  fmsim_find_mpi_library(mpi_library)
  find_path(mpi_headers mpi.h PATHS ${MPI_C_INCLUDE_DIRS} ${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES}
    NO_DEFAULT_PATH NO_CACHE)
endif()

if(NOT mpi_library OR NOT mpi_headers)
  message(STATUS "Building without the MPI transport")
  target_sources(fmsim_fm PRIVATE absent.cc)
  return()
endif()

# The library is loaded at run time, by the name that a program linked to it would record. Only the system's own folders
# are searched then.
file(REAL_PATH "${mpi_library}" mpi_library)
string(REGEX REPLACE "(\\.so\\.[0-9]+)[.0-9]*$" "\\1" mpi_library "${mpi_library}")
string(REGEX REPLACE "^(/usr)?/lib(64|/${CMAKE_LIBRARY_ARCHITECTURE})?/([^/]+)$" "\\3" mpi_library "${mpi_library}")
message(STATUS "The MPI transport loads ${mpi_library}")

target_sources(fmsim_fm PRIVATE communicator.cc mpi_transport.cc)
set_source_files_properties(communicator.cc mpi_transport.cc TARGET_DIRECTORY fmsim_fm PROPERTIES
  COMPILE_DEFINITIONS FMSIM_MPI_LIBRARY="${mpi_library}")
target_include_directories(fmsim_fm SYSTEM PRIVATE ${mpi_headers} ${MPI_C_INCLUDE_DIRS})
set_target_properties(fmsim_fm PROPERTIES FMSIM_HAS_MPI ON EXPORT_PROPERTIES FMSIM_HAS_MPI)
