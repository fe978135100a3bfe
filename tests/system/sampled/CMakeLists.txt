# Programs to sample, built as a distribution would: optimised, without frame pointers, and with no sanitizer.
function(sea_sampled target)
    set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/producers PREFIX ""
                                               LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/producers
                                               C_VISIBILITY_PRESET default)
    target_compile_options(${target} PRIVATE -O2 -g2 -UNDEBUG -fomit-frame-pointer -fno-sanitize=all)
    target_link_options(${target} PRIVATE -fno-sanitize=all -Wl,-z,now)
    target_link_libraries(${target} PRIVATE pthread ${CMAKE_DL_LIBS})
endfunction()

foreach(program busy touchy without_perf)
    add_executable(${program} ${program}.c)
    sea_sampled(${program})
endforeach()
foreach(which first second)
    add_library(${which}_plugin MODULE plugin.c)
    target_compile_definitions(${which}_plugin PRIVATE NAME=in_${which}_plugin)
    sea_sampled(${which}_plugin)
endforeach()
add_library(like_yama MODULE like_yama.c)
sea_sampled(like_yama)

add_executable(unwind_dump foreign/unwind_dump.c)
set_target_properties(unwind_dump PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/producers)
target_link_libraries(unwind_dump PRIVATE sea_perf)
