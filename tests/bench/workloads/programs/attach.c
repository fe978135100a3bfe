/* Prints the nanoseconds that a process's first task takes: loading the collector, connecting and being answered. */
#include "tests/bench/workloads/timing.h"

#include <ittnotify.h>
#include <stdio.h>

int main(void)
{
    int64_t start_ns = now_ns();
    __itt_thread_set_name("short-lived");
    __itt_domain *domain = __itt_domain_create("bench");
    __itt_task_begin(domain, __itt_null, __itt_null, __itt_string_handle_create("work"));
    __itt_task_end(domain);
    printf("%lld\n", (long long)(now_ns() - start_ns));
    return 0;
}
