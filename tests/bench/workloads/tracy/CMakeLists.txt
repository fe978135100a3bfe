# Tracy's client is conda-forge's, which ./dev keeps in its cache. Without it, the benchmark leaves Tracy out.
find_path(TRACY_PREFIX include/tracy/tracy/Tracy.hpp PATHS $ENV{XDG_CACHE_HOME} $ENV{HOME}/.cache
          PATH_SUFFIXES seatrace/tracy-profiler-client NO_DEFAULT_PATH)
pkg_check_modules(LZ4 QUIET IMPORTED_TARGET liblz4)
if(NOT TRACY_PREFIX OR NOT LZ4_FOUND)
    return()
endif()

enable_language(CXX)
include_directories(SYSTEM ${TRACY_PREFIX}/include/tracy)

foreach(workload tight irregular)
    set(name bench_${workload}_tracy)
    add_bench_program(${name} workload.cpp)
    target_compile_definitions(${name} PRIVATE BENCH_WORKLOAD="../${workload}.c" BENCH_TRACER="tracers/tracy.h"
                               TRACY_ENABLE NDEBUG)
    target_link_libraries(${name} PRIVATE ${TRACY_PREFIX}/lib/libTracyClient.so pthread)
    target_link_options(${name} PRIVATE LINKER:--wrap=_ZN5tracy8GetTokenEv)
endforeach()

add_bench_program(bench_tracy_reader reader.cpp)
target_link_libraries(bench_tracy_reader PRIVATE PkgConfig::LZ4)
