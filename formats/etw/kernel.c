/* The layouts of the kernel's events, with the names that Microsoft's documentation gives their fields.
 *
 * Times among the fields, such as InitialTime, stay in ticks. A DPC or an ISR is an event at its handler's return, with
 * its Duration in nanoseconds, as a hard fault has too. A disk's event is on the issuing thread. The addresses of a
 * StackKeyKernel or StackKeyUser are in the next KeyDelete or KeyRundown with its StackKey. */
#include "formats/etw/classes.h"
#include "formats/etw/decoder_private.h"

#define UNUSED(bytes, ...) \
    { \
        NULL, SEA_IN_U8, __VA_ARGS__, .repeat = SEA_FIXED_COUNT, .count = bytes \
    }

static const struct sea_etw_row nothing[] = { { 0 } };

static const struct sea_etw_row log_header[] = {
    { "BufferSize", SEA_IN_U32 },
    { "Version", SEA_IN_U32 },
    { "ProviderVersion", SEA_IN_U32 },
    { "NumberOfProcessors", SEA_IN_U32 },
    { "EndTime", SEA_IN_FILETIME },
    { "TimerResolution", SEA_IN_U32 },
    { "MaxFileSize", SEA_IN_U32 },
    { "LogFileMode", SEA_IN_U32 },
    { "BuffersWritten", SEA_IN_U32 },
    { "StartBuffers", SEA_IN_U32 },
    { "PointerSize", SEA_IN_U32 },
    { "EventsLost", SEA_IN_U32 },
    { "CPUSpeed", SEA_IN_U32 },
    { NULL, SEA_IN_POINTER },
    { NULL, SEA_IN_POINTER },
    { "TimeZoneBias", SEA_IN_I32 },
    UNUSED(172, 0),
    { "BootTime", SEA_IN_FILETIME },
    { "PerfFreq", SEA_IN_U64 },
    { "StartTime", SEA_IN_FILETIME },
    { "ReservedFlags", SEA_IN_U32 },
    { "BuffersLost", SEA_IN_U32 },
    { "SessionName", SEA_IN_UTF16, .is_optional = true },
    { "LogFileName", SEA_IN_UTF16, .is_optional = true },
    { 0 },
};

static const struct sea_etw_row process[] = {
    { "PageDirectoryBase", SEA_IN_POINTER, 1, 1 },
    { "UniqueProcessKey", SEA_IN_POINTER, 2 },
    { "ProcessId", SEA_IN_U32 },
    { "ParentId", SEA_IN_U32 },
    { "SessionId", SEA_IN_U32 },
    { "ExitStatus", SEA_IN_I32 },
    { "DirectoryTableBase", SEA_IN_POINTER, 3 },
    { "Flags", SEA_IN_U32, 4 },
    { "UserSID", SEA_IN_TOKEN_SID },
    { "ImageFileName", SEA_IN_ANSI },
    { "CommandLine", SEA_IN_UTF16, 2 },
    { "PackageFullName", SEA_IN_UTF16, 4 },
    { "ApplicationId", SEA_IN_UTF16, 4 },
    { "ExitTime", SEA_IN_FILETIME, 5, .is_optional = true },
    { 0 },
};

static const struct sea_etw_row thread[] = {
    { "ProcessId", SEA_IN_U32 },
    { "TThreadId", SEA_IN_U32 },
    { "StackBase", SEA_IN_POINTER, .is_optional = true },
    { "StackLimit", SEA_IN_POINTER },
    { "UserStackBase", SEA_IN_POINTER },
    { "UserStackLimit", SEA_IN_POINTER },
    { "StartAddr", SEA_IN_POINTER, 1, 2 },
    { "Affinity", SEA_IN_POINTER, 3 },
    { "Win32StartAddr", SEA_IN_POINTER },
    { "WaitMode", SEA_IN_I8, 1, 1 },
    UNUSED(3, 1, 1),
    { "TebBase", SEA_IN_POINTER, 2 },
    { "SubProcessTag", SEA_IN_U32, 2 },
    { "BasePriority", SEA_IN_U8, 3 },
    { "PagePriority", SEA_IN_U8, 3 },
    { "IoPriority", SEA_IN_U8, 3 },
    { "ThreadFlags", SEA_IN_U8, 3 },
    { "ThreadName", SEA_IN_UTF16, 3, .is_optional = true },
    { 0 },
};

static const struct sea_etw_row thread_name[] = {
    { "ProcessId", SEA_IN_U32 },
    { "TThreadId", SEA_IN_U32 },
    { "ThreadName", SEA_IN_UTF16 },
    { 0 },
};

static const struct sea_etw_row image[] = {
    { "ImageBase", SEA_IN_POINTER },
    { "ImageSize", SEA_IN_POINTER },
    { "ProcessId", SEA_IN_U32 },
    { "ImageCheckSum", SEA_IN_U32, 2 },
    { "TimeDateStamp", SEA_IN_U32, 2 },
    { "SignatureLevel", SEA_IN_U8, 3 },
    { "SignatureType", SEA_IN_U8, 3 },
    UNUSED(2, 3),
    UNUSED(4, 2, 2),
    { "DefaultBase", SEA_IN_POINTER, 2 },
    UNUSED(16, 2),
    { "FileName", SEA_IN_UTF16 },
    { 0 },
};

static const struct sea_etw_row disk_transfer[] = {
    { "DiskNumber", SEA_IN_U32 },
    { "IrpFlags", SEA_IN_U32 },
    { "TransferSize", SEA_IN_U32 },
    UNUSED(4, 0),
    { "ByteOffset", SEA_IN_U64 },
    { "FileObject", SEA_IN_POINTER },
    { "Irp", SEA_IN_POINTER },
    { "HighResResponseTime", SEA_IN_U64 },
    { "IssuingThreadId", SEA_IN_U32, 3 },
    { 0 },
};

static const struct sea_etw_row disk_request[] = { { "Irp", SEA_IN_POINTER },
                                                   { "IssuingThreadId", SEA_IN_U32, 3 },
                                                   { 0 } };

static const struct sea_etw_row disk_flush[] = {
    { "DiskNumber", SEA_IN_U32 }, { "IrpFlags", SEA_IN_U32 },           { "HighResResponseTime", SEA_IN_U64 },
    { "Irp", SEA_IN_POINTER },    { "IssuingThreadId", SEA_IN_U32, 3 }, { 0 },
};

static const struct sea_etw_row dpc[] = { { "InitialTime", SEA_IN_I64 }, { "Routine", SEA_IN_POINTER }, { 0 } };

static const struct sea_etw_row isr[] = {
    { "InitialTime", SEA_IN_I64 },
    { "Routine", SEA_IN_POINTER },
    { "ReturnValue", SEA_IN_U8 },
    { "Vector", SEA_IN_U16 },
    UNUSED(1, 0),
    { "MessageNumber", SEA_IN_U32, .is_optional = true },
    { 0 },
};

static const struct sea_etw_row sample[] = {
    { "InstructionPointer", SEA_IN_POINTER }, { "ThreadId", SEA_IN_U32 }, { "Count", SEA_IN_U16 }, UNUSED(2, 0), { 0 },
};

static const struct sea_etw_row call_entry[] = { { "SysCallAddress", SEA_IN_POINTER }, { 0 } };
static const struct sea_etw_row call_exit[] = { { "SysCallNtStatus", SEA_IN_U32 }, { 0 } };

static const struct sea_etw_row fault[] = {
    { "VirtualAddress", SEA_IN_POINTER },
    { "ProgramCounter", SEA_IN_POINTER },
    { 0 },
};

static const struct sea_etw_row hard_fault[] = {
    { "InitialTime", SEA_IN_I64 },
    { "ReadOffset", SEA_IN_U64 },
    { "VirtualAddress", SEA_IN_POINTER },
    { "FileObject", SEA_IN_POINTER },
    { "TThreadId", SEA_IN_U32 },
    { "ByteCount", SEA_IN_U32 },
    { 0 },
};

static const struct sea_etw_row stack[] = {
    { "EventTimeStamp", SEA_IN_I64 },
    { "StackProcess", SEA_IN_U32 },
    { "StackThread", SEA_IN_U32 },
    { "Stack", SEA_IN_POINTER, .repeat = SEA_TO_THE_END },
    { 0 },
};

/* A logger that caches stacks gives each a key, and tells its addresses once. */
static const struct sea_etw_row stack_use[] = {
    { "EventTimeStamp", SEA_IN_I64 },
    { "StackProcess", SEA_IN_U32 },
    { "StackThread", SEA_IN_U32 },
    { "StackKey", SEA_IN_POINTER },
    { 0 },
};

static const struct sea_etw_row cached_stack[] = {
    { "StackKey", SEA_IN_POINTER },
    { "Stack", SEA_IN_POINTER, .repeat = SEA_TO_THE_END },
    { 0 },
};

static const struct sea_etw_row file_name[] = { { "FileObject", SEA_IN_POINTER }, { "FileName", SEA_IN_UTF16 }, { 0 } };

static const struct sea_etw_row build[] = {
    { "InstallDate", SEA_IN_FILETIME },
    { "BuildLab", SEA_IN_UTF16 },
    { "ProductName", SEA_IN_UTF16 },
    { 0 },
};
static const struct sea_etw_row paths[] = {
    { "SystemDirectory", SEA_IN_UTF16 },
    { "SystemWindowsDirectory", SEA_IN_UTF16 },
    { 0 },
};
static const struct sea_etw_row volume[] = { { "NtPath", SEA_IN_UTF16 },
                                             { "DosPath", SEA_IN_UTF16, .is_optional = true },
                                             { 0 } };

static uint32_t id_in(const struct sea_etw_decoder *decoder, const char *key)
{
    return (uint32_t)sea_etw_find(decoder, key).bits;
}

static const char *text_in(const struct sea_etw_decoder *decoder, const char *key)
{
    struct sea_value value = sea_etw_find(decoder, key);
    return value.bytes ? value.text : NULL;
}

static enum sea_etw_phase phase_of(const struct sea_etw_event *event)
{
    return event->opcode == SEA_ETW_START  ? SEA_ETW_STARTS
           : event->opcode == SEA_ETW_STOP ? SEA_ETW_ENDS
                                           : SEA_ETW_EXISTS;
}

static bool tell_process(struct sea_etw_decoder *decoder, struct sea_etw_occurrence *it)
{
    struct sea_etw_process told = { phase_of(it->event), id_in(decoder, "ProcessId"), id_in(decoder, "ParentId"),
                                    text_in(decoder, "ImageFileName"), text_in(decoder, "CommandLine") };
    decoder->sink->process(decoder->context, it->ts, &told);
    return sea_etw_tell(decoder, it);
}

static bool tell_thread(struct sea_etw_decoder *decoder, struct sea_etw_occurrence *it)
{
    struct sea_etw_thread told = { phase_of(it->event), id_in(decoder, "ProcessId"), id_in(decoder, "TThreadId"),
                                   text_in(decoder, "ThreadName") };
    void *is_new = sea_map_find(&decoder->new_threads, &told.tid, sizeof(told.tid));
    if (told.phase == SEA_ETW_STARTS && !is_new)
        sea_map_add(&decoder->new_threads, &told.tid, sizeof(told.tid), 1);
    else if (told.phase == SEA_ETW_ENDS && is_new)
        sea_map_remove(&decoder->new_threads, is_new);
    if (told.phase != SEA_ETW_EXISTS)
        sea_etw_abandon_slices(decoder, it->ts, told.tid);
    if (told.tid) /* every CPU's idle thread is 0 */
        decoder->sink->thread(decoder->context, it->ts, &told);
    return sea_etw_tell(decoder, it);
}

/* These are logged by whichever thread is on the CPU, and belong to the one that they name. */
static bool tell_of_thread(struct sea_etw_decoder *decoder, struct sea_etw_occurrence *it)
{
    static const char *const keys[] = { "ThreadId", "IssuingThreadId", "StackThread", "TThreadId" };
    for (size_t i = 0; i < SEA_COUNT(keys); i++) {
        struct sea_value tid = sea_etw_find(decoder, keys[i]);
        if (tid.type == SEA_NULL)
            continue;
        if (tid.bits != it->item.tid && tid.bits != SEA_ETW_NO_ID) {
            it->item.tid = (uint32_t)tid.bits;
            it->item.pid = SEA_ETW_NO_ID;
        }
        break;
    }
    return sea_etw_tell(decoder, it);
}

/* A handler or a hard fault is logged when it is over. */
static bool tell_handler(struct sea_etw_decoder *decoder, struct sea_etw_occurrence *it)
{
    int64_t began = sea_etw_ns(&decoder->clock, sea_etw_find(decoder, "InitialTime").integer);
    sea_etw_add(decoder, SEA_KEY_DURATION, sea_int(it->ts - began));
    return tell_of_thread(decoder, it);
}

static bool tell_loss(struct sea_etw_decoder *decoder, struct sea_etw_occurrence *it)
{
    decoder->sink->lose(decoder->context, it->ts, it->item.cpu);
    return true;
}

/* Those that come here are too short for the scheduler. */
static bool refuse(struct sea_etw_decoder *decoder, struct sea_etw_occurrence *it)
{
    (void)decoder;
    (void)it;
    return false;
}

static const struct layout {
    uint8_t class, opcode, first_version;
    const char *name;
    const struct sea_etw_row *rows;
    sea_etw_teller *tell;
} layouts[] = {
    { SEA_ETW_EVENT_TRACE, 0, 0, "Header", log_header, sea_etw_tell },
    { SEA_ETW_EVENT_TRACE, 8, 0, "RundownComplete", nothing, sea_etw_tell },
    { SEA_ETW_PROCESS, 1, 1, "Start", process, tell_process },
    { SEA_ETW_PROCESS, 2, 1, "End", process, tell_process },
    { SEA_ETW_PROCESS, 3, 1, "DCStart", process, tell_process },
    { SEA_ETW_PROCESS, 4, 1, "DCEnd", process, tell_process },
    { SEA_ETW_PROCESS, 39, 1, "Defunct", process, tell_process },
    { SEA_ETW_THREAD, 1, 1, "Start", thread, tell_thread },
    { SEA_ETW_THREAD, 2, 1, "End", thread, tell_thread },
    { SEA_ETW_THREAD, 3, 1, "DCStart", thread, tell_thread },
    { SEA_ETW_THREAD, 4, 1, "DCEnd", thread, tell_thread },
    { SEA_ETW_THREAD, 72, 0, "SetName", thread_name, tell_thread },
    { SEA_ETW_THREAD, SEA_ETW_CSWITCH, 0, "CSwitch", nothing, refuse },
    { SEA_ETW_THREAD, SEA_ETW_READY_THREAD, 0, "ReadyThread", nothing, refuse },
    { SEA_ETW_IMAGE, 10, 1, "Load", image, sea_etw_tell },
    { SEA_ETW_IMAGE, 2, 1, "Unload", image, sea_etw_tell },
    { SEA_ETW_IMAGE, 3, 1, "DCStart", image, sea_etw_tell },
    { SEA_ETW_IMAGE, 4, 1, "DCEnd", image, sea_etw_tell },
    { SEA_ETW_DISK_IO, 10, 2, "Read", disk_transfer, tell_of_thread },
    { SEA_ETW_DISK_IO, 11, 2, "Write", disk_transfer, tell_of_thread },
    { SEA_ETW_DISK_IO, 12, 2, "ReadInit", disk_request, tell_of_thread },
    { SEA_ETW_DISK_IO, 13, 2, "WriteInit", disk_request, tell_of_thread },
    { SEA_ETW_DISK_IO, 14, 2, "FlushBuffers", disk_flush, tell_of_thread },
    { SEA_ETW_DISK_IO, 15, 2, "FlushInit", disk_request, tell_of_thread },
    { SEA_ETW_FILE_IO, 0, 0, "Name", file_name, sea_etw_tell },
    { SEA_ETW_FILE_IO, 32, 0, "FileCreate", file_name, sea_etw_tell },
    { SEA_ETW_FILE_IO, 35, 0, "FileDelete", file_name, sea_etw_tell },
    { SEA_ETW_FILE_IO, 36, 0, "FileRundown", file_name, sea_etw_tell },
    { SEA_ETW_PAGE_FAULT, 10, 2, "TransitionFault", fault, sea_etw_tell },
    { SEA_ETW_PAGE_FAULT, 11, 2, "DemandZeroFault", fault, sea_etw_tell },
    { SEA_ETW_PAGE_FAULT, 12, 2, "CopyOnWrite", fault, sea_etw_tell },
    { SEA_ETW_PAGE_FAULT, 13, 2, "GuardPageFault", fault, sea_etw_tell },
    { SEA_ETW_PAGE_FAULT, 14, 2, "HardPageFault", fault, sea_etw_tell },
    { SEA_ETW_PAGE_FAULT, 15, 2, "AccessViolation", fault, sea_etw_tell },
    { SEA_ETW_PAGE_FAULT, 32, 2, "HardFault", hard_fault, tell_handler },
    { SEA_ETW_PERF_INFO, 46, 2, "SampleProfile", sample, tell_of_thread },
    { SEA_ETW_PERF_INFO, 50, 2, "ISR-MSI", isr, tell_handler },
    { SEA_ETW_PERF_INFO, 51, 2, "SysClEnter", call_entry, sea_etw_tell },
    { SEA_ETW_PERF_INFO, 52, 2, "SysClExit", call_exit, sea_etw_tell },
    { SEA_ETW_PERF_INFO, 66, 2, "ThreadedDPC", dpc, tell_handler },
    { SEA_ETW_PERF_INFO, 67, 2, "ISR", isr, tell_handler },
    { SEA_ETW_PERF_INFO, 68, 2, "DPC", dpc, tell_handler },
    { SEA_ETW_PERF_INFO, 69, 2, "TimerDPC", dpc, tell_handler },
    { SEA_ETW_STACK_WALK, 32, 0, "Stack", stack, tell_of_thread },
    { SEA_ETW_STACK_WALK, 35, 0, "KeyDelete", cached_stack, sea_etw_tell },
    { SEA_ETW_STACK_WALK, 36, 0, "KeyRundown", cached_stack, sea_etw_tell },
    { SEA_ETW_STACK_WALK, 37, 0, "StackKeyKernel", stack_use, tell_of_thread },
    { SEA_ETW_STACK_WALK, 38, 0, "StackKeyUser", stack_use, tell_of_thread },
    { SEA_ETW_SYS_CONFIG, 32, 0, "BuildInfo", build, sea_etw_tell },
    { SEA_ETW_SYS_CONFIG, 33, 0, "SystemPaths", paths, sea_etw_tell },
    { SEA_ETW_SYS_CONFIG, 34, 0, "UnknownVolume", volume, sea_etw_tell },
    { SEA_ETW_SYS_CONFIG, 35, 0, "VolumeMapping", volume, sea_etw_tell },
    { SEA_ETW_LOST_EVENT, 32, 0, "RTLostEvent", nothing, tell_loss },
    { SEA_ETW_LOST_EVENT, 33, 0, "RTLostBuffer", nothing, tell_loss },
    { SEA_ETW_LOST_EVENT, 34, 0, "RTLostFile", nothing, tell_loss },
};

static void lay_out(struct sea_etw_decoder *decoder, const struct layout *layout, unsigned version,
                    struct sea_etw_type *type)
{
    type->name = layout->name;
    type->tell = layout->tell;
    /* A 32-bit program can log a 64-bit kernel's payloads. The SID in these tells. */
    type->may_be_wider = layout->rows == process;
    sea_etw_add_slots(decoder, layout->rows, version, type);
}

bool sea_etw_learn_kernel(struct sea_etw_decoder *decoder, const struct sea_etw_event *event, struct sea_etw_type *type)
{
    enum sea_etw_class class = 0;
    while (class < SEA_ETW_CLASS_COUNT && !sea_etw_is_of(event, class))
        class ++;
    if (class == SEA_ETW_CLASS_COUNT)
        return false;
    type->is_kernels = true;
    type->domain = sea_etw_classes[class].name;
    for (const struct layout *layout = layouts; layout < layouts + SEA_COUNT(layouts); layout++)
        if (layout->class == class && layout->opcode == event->opcode && event->version >= layout->first_version)
            lay_out(decoder, layout, event->version, type);
    return true;
}
