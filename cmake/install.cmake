# The install rules. Every path in the package is relative, so a prefix can be moved.
include(CMakePackageConfigHelpers)

if(CMAKE_VERSION VERSION_GREATER_EQUAL 4.5)
  set(made_by BUILD_DEPENDS aether_cargo)
endif()
install(PROGRAMS ${AETHER_LIBRARY_DIR}/libaether.so.0 DESTINATION ${CMAKE_INSTALL_LIBDIR} ${made_by})
install(FILES ${AETHER_LIBRARY_DIR}/libaether.so ${AETHER_LIBRARY_DIR}/libaether.a DESTINATION ${CMAKE_INSTALL_LIBDIR}
        ${made_by})
install(DIRECTORY include/aether DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

set(generated ${PROJECT_BINARY_DIR}/package)
set(package ${CMAKE_INSTALL_DATADIR}/aether/cmake)
configure_package_config_file(cmake/aetherConfig.cmake.in ${generated}/aetherConfig.cmake
                              INSTALL_DESTINATION ${package} PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(${generated}/aetherConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${generated}/aetherConfig.cmake ${generated}/aetherConfigVersion.cmake cmake/aetherTargets.cmake
        DESTINATION ${package})

file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/aether.pc.in ${generated}/aether.pc @ONLY)
install(FILES ${generated}/aether.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
