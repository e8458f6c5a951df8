if(NOT TARGET fmsim_python)
  fmsim_skipped_test(python_test "the Python module was not built")
  return()
endif()

get_target_property(interpreter fmsim_python FMSIM_INTERPRETER)

# python_test(NAME COMMAND...)
function(python_test name)
  add_test(NAME python_${name}_test COMMAND ${ARGN} ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(python_${name}_test PROPERTIES TIMEOUT 600 ENVIRONMENT
    "PYTHONPATH=${PROJECT_BINARY_DIR}/python;PYTHONDONTWRITEBYTECODE=1;FMSIM_VEGAS=$<TARGET_FILE:vegas_plugin>;FMSIM_NDP=$<TARGET_FILE:ndp_plugin>")
endfunction()

foreach(name IN ITEMS command manual misuse results runs simulation)
  python_test(${name} ${interpreter})
endforeach()

# Debian has no Gymnasium. `./dev test` takes it from conda-forge, with a Python of the module's version.
set(with_gymnasium ${PROJECT_SOURCE_DIR}/build-gymnasium-env/bin/python)
python_test(gymnasium sh -c [[test -x "$0" && exec "$0" "$2" || exec "$1" "$2"]] ${with_gymnasium} ${interpreter})

if(TARGET fmsim_ns2)
  python_test(readme ${interpreter})
  cmake_path(GET interpreter PARENT_PATH python_folder)
  set_tests_properties(python_readme_test PROPERTIES ENVIRONMENT_MODIFICATION
    "PATH=path_list_prepend:${python_folder};PATH=path_list_prepend:$<TARGET_FILE_DIR:fmsim>")
else()
  fmsim_skipped_test(python_readme_test "built without the ns-2 adapter")
endif()
