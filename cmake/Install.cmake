# What `cmake --install` puts under a prefix. Every path in it is relative, so the prefix can be chosen late or moved.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/fmsim)

add_executable(fmsim::fmsim ALIAS fmsim)
install(TARGETS fmsim EXPORT fmsim)
add_dependencies(fmsim_product fmsim)
install(DIRECTORY scenarios/examples DESTINATION ${CMAKE_INSTALL_DATADIR}/fmsim)
install(DIRECTORY docs/ TYPE DOC)

install(EXPORT fmsim NAMESPACE fmsim:: FILE fmsim-targets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(package/fmsim-config-version.cmake COMPATIBILITY AnyNewerVersion)
file(GLOB find_modules cmake/Find*.cmake)
install(FILES cmake/fmsim-config.cmake ${PROJECT_BINARY_DIR}/package/fmsim-config-version.cmake ${find_modules}
  DESTINATION ${package_dir})

file(RELATIVE_PATH pc_to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/fmsim.pc.in package/fmsim.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/fmsim.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The fmsim project <fmsim@example.org>")
set(CPACK_PACKAGE_DESCRIPTION "The fmsim command, and the libraries and headers that embed it in other programs.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
# The libraries are static, so a program that links them links these too.
set(CPACK_DEBIAN_PACKAGE_DEPENDS
  "libfmt-dev, libmetis-dev, libpugixml-dev, libsodium-dev, libssl-dev, libyaml-cpp-dev, zlib1g-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libfabric1, libns3-dev, ns2, openmpi-bin, openssh-client")
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/DebianDepends.cmake)
set(CPACK_FMSIM_COMMAND ${PROJECT_BINARY_DIR}/fmsim)
if(PROJECT_IS_TOP_LEVEL)
  include(CPack)
endif()
