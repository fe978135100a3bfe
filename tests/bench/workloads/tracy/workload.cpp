/* Tracy's macros are C++, so the workload is compiled as that. */
#include BENCH_WORKLOAD
