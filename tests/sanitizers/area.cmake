# The programs in programs/ are built once for each tool, as a user's would be: with the tool's flag
# on their own code, and linked to the ordinary library.
include(CheckCSourceRuns)
file(GLOB program_sources CONFIGURE_DEPENDS "${area_dir}/programs/*.c")

function(goro_add_judged_programs name library)
    add_executable(programs_${name} ${program_sources})
    target_compile_definitions(programs_${name} PRIVATE _GNU_SOURCE)
    target_compile_options(programs_${name} PRIVATE -O1 ${ARGN})
    target_link_options(programs_${name} PRIVATE ${ARGN})
    target_link_libraries(programs_${name} PRIVATE ${library})
    add_dependencies(${area_target} programs_${name})
    string(TOUPPER ${name} macro)
    target_compile_definitions(${area_target} PRIVATE
        ${macro}_PROGRAMS="$<TARGET_FILE:programs_${name}>")
endfunction()

function(goro_add_sanitized_programs sanitizer library)
    set(CMAKE_REQUIRED_FLAGS -fsanitize=${sanitizer})
    check_c_source_runs("int main(void) { return 0; }" GORO_HAVE_${sanitizer}_SANITIZER)
    if(GORO_HAVE_${sanitizer}_SANITIZER)
        goro_add_judged_programs(${sanitizer} ${library} -fsanitize=${sanitizer})
    endif()
endfunction()

if(NOT CMAKE_CROSSCOMPILING AND NOT CMAKE_C_FLAGS MATCHES "-fsanitize")
    goro_add_sanitized_programs(thread goro::static)
    goro_add_sanitized_programs(address goro::shared)
    find_program(GORO_VALGRIND valgrind)
    if(GORO_VALGRIND)
        goro_add_judged_programs(valgrind goro::static)
        target_compile_definitions(${area_target} PRIVATE VALGRIND="${GORO_VALGRIND}")
        # Valgrind 3.19 cannot read the DWARF 5 that clang writes.
        target_link_options(programs_valgrind PRIVATE LINKER:--strip-debug)
    endif()
endif()
