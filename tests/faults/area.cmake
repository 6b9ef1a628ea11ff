# A few files make system calls inline. They are compiled again here, to make them by the function
# that is wrapped, and the linker prefers these copies to the library's.
file(GLOB_RECURSE sources "${PROJECT_SOURCE_DIR}/src/*.c")
add_library(faults_indirect OBJECT)
foreach(source IN LISTS sources)
    file(STRINGS "${source}" uses REGEX "include \"platform/direct_call.h\"")
    if(uses)
        target_sources(faults_indirect PRIVATE "${source}")
    endif()
endforeach()
target_include_directories(faults_indirect BEFORE PRIVATE "${area_dir}/indirect")
target_compile_options(faults_indirect PRIVATE -fno-sanitize=thread -ftls-model=initial-exec)
target_link_libraries(faults_indirect PRIVATE goro_internal)

target_link_libraries(${area_target} PRIVATE faults_indirect)
foreach(name aligned_alloc calloc free malloc realloc strdup mmap munmap pthread_create
        goro__system_call)
    target_link_options(${area_target} PRIVATE LINKER:--wrap=${name})
endforeach()
