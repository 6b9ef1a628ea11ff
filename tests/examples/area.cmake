# Every *.c file here joins the area. See example.h.
add_dependencies(${area_target} examples)
target_compile_definitions(${area_target} PRIVATE
    BUILD_FOLDER="${PROJECT_BINARY_DIR}" SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
