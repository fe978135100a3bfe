#include "storage/write/kernel_writer.h"

void sea_kernel_describe_process(struct sea_writer *writer, uint32_t upid, const struct sea_process *process)
{
    SEA_QUEUE_SQL(
        sea_writer_queue(writer),
        "UPDATE process SET name = coalesce(?, name), cmdline = coalesce(?, cmdline), uid = ?,"
        " cgroup = coalesce(?, cgroup), unit = coalesce(?, unit), rank = nullif(?, -1), ns_pid = ? WHERE upid = ?",
        sea_text(process->name), sea_text(process->cmdline), sea_int(process->uid), sea_text(process->cgroup),
        sea_text(process->unit), sea_int(process->rank), sea_int(process->ns_pid), sea_int(upid));
}

void sea_kernel_describe_thread(struct sea_writer *writer, uint32_t utid, int32_t ns_tid, const char *name)
{
    SEA_QUEUE_SQL(sea_writer_queue(writer), "UPDATE thread SET ns_tid = ?, name = ? WHERE utid = ?", sea_int(ns_tid),
                  sea_text(name), sea_int(utid));
}

void sea_kernel_complete_process(struct sea_writer *writer, uint32_t upid, const char *name, const char *cmdline)
{
    SEA_QUEUE_SQL(sea_writer_queue(writer),
                  "UPDATE process SET name = coalesce(name, ?), cmdline = coalesce(cmdline, ?) WHERE upid = ?",
                  sea_text(name), sea_text(cmdline), sea_int(upid));
}

void sea_kernel_complete_thread(struct sea_writer *writer, uint32_t utid, const char *name)
{
    SEA_QUEUE_SQL(sea_writer_queue(writer), "UPDATE thread SET name = coalesce(name, ?) WHERE utid = ?", sea_text(name),
                  sea_int(utid));
}

void sea_kernel_adopt_thread(struct sea_writer *writer, const struct sea_owner *owner)
{
    SEA_QUEUE_SQL(sea_writer_queue(writer), "UPDATE thread SET upid = ?, pid = ? WHERE utid = ?", sea_int(owner->upid),
                  sea_int(owner->pid), sea_int(owner->utid));
}

void sea_kernel_finish_adoptions(struct sea_writer *writer)
{
    sea_write_queue_put(sea_writer_queue(writer),
                        "UPDATE track SET upid = (SELECT nullif(upid, 0) FROM thread WHERE utid = track.utid)"
                        " WHERE upid ISNULL AND utid NOTNULL",
                        NULL, 0);
}
