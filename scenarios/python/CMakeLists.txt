# The Python package, in build/python. pyproject.toml builds it for pip, which sets SKBUILD.
option(FMSIM_PYTHON "Build the Python module where pybind11 and Python's headers are installed" ${PROJECT_IS_TOP_LEVEL})
if(NOT FMSIM_PYTHON)
  return()
endif()

set(need QUIET)
if(SKBUILD)
  set(need REQUIRED)
endif()
set(PYBIND11_NOPYTHON ON)
find_package(pybind11 2.10 CONFIG ${need})
if(pybind11_FOUND)
  # The Python that was packaged with this pybind11 fits it, which a newer one on the PATH may not.
  if(NOT SKBUILD AND NOT Python_ROOT_DIR)
    cmake_path(GET pybind11_INCLUDE_DIR PARENT_PATH Python_ROOT_DIR)
    set(Python_FIND_VIRTUALENV STANDARD)
  endif()
  find_package(Python 3.10 COMPONENTS Interpreter Development.Module ${need})
endif()
if(NOT pybind11_FOUND OR NOT Python_FOUND)
  message(STATUS "pybind11 or Python's headers were not found: building without the Python module")
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/fmsim)
Python_add_library(fmsim_python MODULE WITH_SOABI errors.cc interpreter.cc module.cc readings.cc simulation.cc)
fmsim_configure(fmsim_python)
target_link_libraries(fmsim_python PRIVATE fmsim_scenarios fmsim_fm fmt::fmt pybind11::headers)
# An interpreter holds other extensions, with their own copies of the same templates.
target_link_options(fmsim_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(fmsim_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} CXX_VISIBILITY_PRESET hidden
  FMSIM_INTERPRETER ${Python_EXECUTABLE})
add_dependencies(fmsim_python fmsim)
add_dependencies(fmsim_product fmsim_python)

# Links, so that an edit needs no build.
file(MAKE_DIRECTORY ${package}/bin)
file(CREATE_LINK ../../../fmsim ${package}/bin/fmsim SYMBOLIC)
foreach(file IN ITEMS
    __init__.py __main__.py _command.py _core.pyi _errors.py _network.py _results.py _runs.py _simulation.py _tables.py
    _values.py py.typed)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/fmsim/${file} ${package}/${file} SYMBOLIC)
endforeach()

if(SKBUILD)
  install(TARGETS fmsim_python DESTINATION .)
endif()
