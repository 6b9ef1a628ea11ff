# Each examples/NAME.c becomes examples/NAME in the build folder, by the target example_NAME. The
# target `examples` builds them all. An example that needs more has a folder and a CMakeLists.txt.
add_custom_target(examples)

function(goro_add_example name source)
    add_executable(example_${name} "${source}")
    target_link_libraries(example_${name} PRIVATE goro::goro ${ARGN})
    set_target_properties(example_${name} PROPERTIES
        OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/examples")
    add_dependencies(examples example_${name})
endfunction()

file(GLOB sources CONFIGURE_DEPENDS examples/*.c)
foreach(source IN LISTS sources)
    get_filename_component(name "${source}" NAME_WE)
    goro_add_example(${name} "${source}")
endforeach()

file(GLOB lists CONFIGURE_DEPENDS examples/*/CMakeLists.txt)
foreach(list IN LISTS lists)
    get_filename_component(folder "${list}" DIRECTORY)
    add_subdirectory("${folder}")
endforeach()
