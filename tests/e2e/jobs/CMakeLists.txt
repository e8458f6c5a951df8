add_executable(job_program job_program.cc ../../support/no_leak_check_after_fork.cc)
fmsim_configure(job_program)
target_compile_options(job_program PRIVATE -O0)
target_link_libraries(job_program PRIVATE fmsim_fm fmt::fmt)

fmsim_test(jobs_test SOURCES ../jobs_test.cc parts_test.cc processes_test.cc LIBRARIES e2e_sandbox fmsim_fm)
add_dependencies(jobs_test job_program)
target_compile_definitions(jobs_test PRIVATE JOB_PROGRAM="$<TARGET_FILE:job_program>")

# These make machines out of namespaces; machines.sh names the arguments.
foreach(script ../cluster_test.sh networks_test.sh slurm_test.sh)
  cmake_path(GET script STEM name)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script}
    $<TARGET_FILE:fmsim> $<TARGET_FILE:fm_ranks> $<TARGET_FILE:job_program>
    $<BOOL:$<TARGET_PROPERTY:fmsim_fm,FMSIM_HAS_LIBFABRIC>> $<BOOL:$<TARGET_PROPERTY:fmsim_fm,FMSIM_HAS_MPI>>)
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()
