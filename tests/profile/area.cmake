string(FIND "${backtrace_definitions}" GORO_SYMBOLIZER found)
target_compile_definitions(${area_target} PRIVATE HAS_SYMBOLIZER=$<NOT:$<EQUAL:${found},-1>>)
target_compile_options(${area_target} PRIVATE -g)
