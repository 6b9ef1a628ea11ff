# Installs the headers, both libraries, the CMake package and goro.pc.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/goro")

install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(TARGETS goro goro_static goro_shared EXPORT goro
    INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(EXPORT goro NAMESPACE goro:: FILE goroConfig.cmake DESTINATION "${package_dir}")

write_basic_package_version_file(goroConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES "${PROJECT_BINARY_DIR}/goroConfigVersion.cmake" DESTINATION "${package_dir}")

# goro.pc finds the headers from its own place, so it stays right under any install prefix.
file(RELATIVE_PATH pc_to_include
    "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
list(JOIN GORO_USAGE_FLAGS " " pc_flags)
configure_file(cmake/goro.pc.in goro.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/goro.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
