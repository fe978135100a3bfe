add_executable(onednn_pipeline onednn_pipeline.c)
sea_check_types(onednn_pipeline)
target_link_libraries(onednn_pipeline PRIVATE dnnl m)
set_target_properties(onednn_pipeline PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

# The tests build native/ against an installation. This is for the type check and the linter.
sea_sources(native_examples native)
add_library(native_examples OBJECT ${native_examples})
sea_check_types(native_examples)
target_link_libraries(native_examples PRIVATE seatrace)

add_executable(example_server server.c)
target_link_libraries(example_server PRIVATE seatrace pthread)
