# The targets package_source and package: a source archive, and a Debian package of what is installed.
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_CONTACT "The goro authors")
set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")

set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME goro-${PROJECT_VERSION})
# These patterns meet whole paths, and must not match the folders above the project.
string(REGEX REPLACE "[][.+*?^$()|]" "\\\\\\0" source_pattern "${PROJECT_SOURCE_DIR}")
set(CPACK_SOURCE_IGNORE_FILES
    "^${source_pattern}/(build[^/]*|\\.git|\\.cache|compile_commands\\.json)(/|$)" "/_CPack_Packages/")

set(CPACK_GENERATOR DEB)
set(CPACK_DEBIAN_PACKAGE_NAME libgoro-dev)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The headers, the static and shared libraries, and man pages.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

include(CPack)
