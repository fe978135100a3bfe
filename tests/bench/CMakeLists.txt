find_package(PkgConfig REQUIRED)
pkg_check_modules(LTTNG_UST REQUIRED IMPORTED_TARGET lttng-ust)

function(add_bench_program name)
    add_executable(${name} ${ARGN})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bench)
    target_compile_definitions(${name} PRIVATE _GNU_SOURCE)
    # In every build type: an unoptimised loop would add its own cost to each figure.
    target_compile_options(${name} PRIVATE -O2)
endfunction()

add_bench_program(bench_itt workloads/bursts.c workloads/itt_tasks.c)
target_link_libraries(bench_itt PRIVATE itt_static ${CMAKE_DL_LIBS})

add_bench_program(bench_lttng workloads/bursts.c workloads/lttng_tasks.c)
# LTTng's headers include ours back, by its bare name.
target_include_directories(bench_lttng PRIVATE workloads)
target_link_libraries(bench_lttng PRIVATE PkgConfig::LTTNG_UST ${CMAKE_DL_LIBS})

add_bench_program(bench_peak_rss workloads/peak_rss.c)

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
