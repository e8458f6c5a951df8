add_test(NAME fabric_cases COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/fabric_cases.py $<TARGET_FILE:fmsim>)
set_tests_properties(fabric_cases PROPERTIES SKIP_REGULAR_EXPRESSION "skipped: " TIMEOUT 900)

add_test(NAME linux_cases COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/linux_cases.py $<TARGET_FILE:fmsim>)
set_tests_properties(linux_cases PROPERTIES SKIP_REGULAR_EXPRESSION "skipped: " TIMEOUT 900)
add_test(NAME own_linux_cases COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/linux_cases.py $<TARGET_FILE:fmsim>
                                      ${CMAKE_CURRENT_SOURCE_DIR}/linux)
