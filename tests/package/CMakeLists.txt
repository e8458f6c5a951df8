function(package_test name)
  add_test(NAME package_${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh ${ARGN})
  set_tests_properties(package_${name} PROPERTIES TIMEOUT 1800 LABELS package SKIP_RETURN_CODE 77 ENVIRONMENT
    "SOURCE=${PROJECT_SOURCE_DIR};BUILD=${PROJECT_BINARY_DIR};CC=${CMAKE_C_COMPILER};CXX=${CMAKE_CXX_COMPILER};CFLAGS=${CMAKE_C_FLAGS};CXXFLAGS=${CMAKE_CXX_FLAGS}")
endfunction()

package_test(install)
package_test(deb)
# These build the libraries again, so they run only with `ctest -C slow`.
package_test(fetch_content CONFIGURATIONS slow)
package_test(pip CONFIGURATIONS slow)
