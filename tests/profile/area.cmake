target_compile_options(${area_target} PRIVATE -g)

# Go compiles pprof into its cache at the first use, which may take longer than a test is allowed.
add_custom_command(TARGET ${area_target} POST_BUILD VERBATIM
    COMMAND sh -c [["${GO:-go}" tool -n pprof >/dev/null 2>&1 || true]])
