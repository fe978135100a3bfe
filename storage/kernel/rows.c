#include "storage/kernel/writer.h"
#include "storage/writer_private.h"

void sea_kernel_describe_process(struct sea_writer *writer, uint32_t upid, const struct sea_process *process)
{
    SEA_SPOOL(
        writer->spool,
        "UPDATE process SET name = coalesce(?, name), cmdline = coalesce(?, cmdline), uid = ?,"
        " cgroup = coalesce(?, cgroup), unit = coalesce(?, unit), rank = nullif(?, -1), ns_pid = ? WHERE upid = ?",
        sea_text(process->name), sea_text(process->cmdline), sea_int(process->uid), sea_text(process->cgroup),
        sea_text(process->unit), sea_int(process->rank), sea_int(process->ns_pid), sea_int(upid));
}

void sea_kernel_describe_thread(struct sea_writer *writer, uint32_t utid, int32_t ns_tid, const char *name)
{
    SEA_SPOOL(writer->spool, "UPDATE thread SET ns_tid = ?, name = ? WHERE utid = ?", sea_int(ns_tid), sea_text(name),
              sea_int(utid));
}
