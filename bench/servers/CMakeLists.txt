add_executable(bench_server_epoll epoll.c)
target_compile_definitions(bench_server_epoll PRIVATE _GNU_SOURCE)
set_target_properties(bench_server_epoll PROPERTIES OUTPUT_NAME server-epoll)

add_executable(bench_server_goro goro.c)
target_link_libraries(bench_server_goro PRIVATE goro::static)
set_target_properties(bench_server_goro PROPERTIES OUTPUT_NAME server-goro)

add_dependencies(bench_programs bench_server_epoll bench_server_goro)
if(TARGET example_http_server)
    add_dependencies(bench_programs example_http_server)
endif()

add_custom_target(bench_servers COMMAND sh -c "set -f; exec ./runner $BENCH" VERBATIM USES_TERMINAL)
add_dependencies(bench_servers bench_programs)
