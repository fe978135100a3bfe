#include "daemon/kernel/common.h"

#include "base/memory.h"

#include <stdatomic.h>
#include <stdio.h>
#include <uv.h>

#define PREFIX "seatrace-"

enum {
    DEFAULT_BYTES_PER_CPU = 16 << 20, /* a tenth of a second of the worst storm */
    DEFAULT_BYTES_IN_ALL = 256 << 20,
    MAX_BYTES_IN_ALL = 1 << 30,
};

enum sea_kernel_scope sea_kernel_scope_of(const Sea__Ctl__Start *options)
{
    bool has_filter = options->n_pids || options->n_processes || options->n_units || options->n_cgroups;
    return options->kernel_follows_caller ? SEA_CALLERS_CHILDREN : has_filter ? SEA_FILTERED : SEA_WHOLE_SYSTEM;
}

uint64_t sea_kernel_bytes_per_cpu(uint64_t asked_bytes, uint64_t cpus)
{
    return asked_bytes ? SEA_MIN(asked_bytes, MAX_BYTES_IN_ALL / cpus)
                       : SEA_MIN(DEFAULT_BYTES_PER_CPU, DEFAULT_BYTES_IN_ALL / cpus);
}

struct sea_kernel_name sea_kernel_new_name(void)
{
    static atomic_uint count;
    struct sea_kernel_name name;
    snprintf(name.text, sizeof(name.text), PREFIX "%d-%u", uv_os_getpid(), ++count);
    return name;
}

bool sea_kernel_is_daemon(int32_t pid)
{
    char name[SEA_TASK_NAME_BYTES] = "";
    return sea_process_parent(pid, name) >= 0 && strcmp(name, "seatraced") == 0;
}

bool sea_kernel_is_leftover(const char *name, bool also_of_own_pid, bool (*is_live_daemon)(int32_t pid))
{
    if (strncmp(name, PREFIX, strlen(PREFIX)) != 0)
        return false;
    char *rest;
    long long pid = strtoll(name + strlen(PREFIX), &rest, 10);
    bool is_ours = pid > 0 && pid <= INT32_MAX && *rest == '-' && rest[1] && !rest[1 + strspn(rest + 1, "0123456789")];
    return is_ours && (pid == uv_os_getpid() ? also_of_own_pid : !is_live_daemon((int32_t)pid));
}

void sea_kernel_write_ledger(struct sea_kernel_counts *counts, struct sea_sink *sink, uint64_t stored)
{
    counts->ledger.stored = stored;
    sea_writer_set_ledger(sink->writer, 0, &counts->ledger);
    sink->stored += counts->ledger.stored - counts->accounted.stored;
    sink->dropped += counts->ledger.dropped - counts->accounted.dropped;
    counts->accounted = counts->ledger;
}
