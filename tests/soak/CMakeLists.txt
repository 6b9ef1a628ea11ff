# The program behind `make soak`. It runs the stress tests' scenarios beside its own.
file(GLOB sources CONFIGURE_DEPENDS *.c ../stress/*.c)
add_executable(soak EXCLUDE_FROM_ALL ${sources})
target_link_libraries(soak PRIVATE goro_harness)
