find_package(PkgConfig REQUIRED)
pkg_check_modules(LTTNG_UST REQUIRED IMPORTED_TARGET lttng-ust)

function(add_bench_program name)
    add_executable(${name} ${ARGN})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bench)
    target_compile_definitions(${name} PRIVATE _GNU_SOURCE)
    # In every build type: an unoptimised loop would add its own cost to each figure.
    target_compile_options(${name} PRIVATE -O2)
endfunction()

# bench_WORKLOAD_TRACER, for each pair.
set(itt_libraries itt_static)
set(lttng_libraries PkgConfig::LTTNG_UST)
foreach(workload tight irregular)
    foreach(tracer itt lttng)
        set(name bench_${workload}_${tracer})
        add_bench_program(${name} workloads/${workload}.c)
        target_compile_definitions(${name} PRIVATE BENCH_TRACER="${tracer}.h")
        target_include_directories(${name} PRIVATE workloads/tracers)
        target_link_libraries(${name} PRIVATE ${${tracer}_libraries} ${CMAKE_DL_LIBS} pthread)
    endforeach()
endforeach()

add_subdirectory(workloads/tracy)

add_bench_program(bench_onednn workloads/onednn.c)
target_link_libraries(bench_onednn PRIVATE dnnl)

# The benchmark's own ITT collectors, bench_NAME.so.
foreach(name floor lttng)
    add_library(bench_${name} MODULE workloads/collectors/${name}.c)
    set_target_properties(bench_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bench PREFIX "")
    target_compile_definitions(bench_${name} PRIVATE _GNU_SOURCE)
    target_compile_options(bench_${name} PRIVATE -O2)
    target_include_directories(bench_${name} PRIVATE ${PROJECT_SOURCE_DIR} workloads/tracers)
endforeach()
target_link_libraries(bench_lttng PRIVATE ${lttng_libraries} ${CMAKE_DL_LIBS})

add_bench_program(bench_fib workloads/fib.c)
add_bench_program(bench_fib_instrumented workloads/fib.c)
target_compile_options(bench_fib_instrumented PRIVATE -finstrument-functions)
add_bench_program(bench_mutex workloads/mutex.c)

add_bench_program(bench_peak_rss workloads/peak_rss.c)

add_bench_program(bench_growth ../system/producers/growth.c)
target_link_libraries(bench_growth PRIVATE itt_static)

add_bench_program(bench_unique_names ../system/producers/native_unique_names.c)
target_link_libraries(bench_unique_names PRIVATE itt_static seatrace)

add_bench_program(bench_write_samples ../tools/write_samples.c)
target_link_libraries(bench_write_samples PRIVATE sea_storage)
add_bench_program(bench_write_requests ../tools/write_requests.c)
target_link_libraries(bench_write_requests PRIVATE sea_storage)

# Each C file in workloads/programs/ is a whole program, bench_NAME.
sea_sources(programs workloads/programs)
foreach(source ${programs})
    get_filename_component(name ${source} NAME_WE)
    add_bench_program(bench_${name} ${source})
    target_link_libraries(bench_${name} PRIVATE itt_static sea_storage)
    if(name MATCHES "^native")
        target_link_libraries(bench_${name} PRIVATE seatrace)
    endif()
endforeach()
