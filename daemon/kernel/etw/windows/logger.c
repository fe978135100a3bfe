#include "daemon/kernel/etw/windows/logger.h"

#include "base/memory.h"
#include "daemon/kernel/common.h"
#include "daemon/os/windows/identity.h"

#include <uv.h>

#include <evntcons.h>
#include <evntrace.h>

#define NEEDS_RIGHTS \
    "Windows lets only administrators start the system logger that --kernel and --etw-provider need; use a prompt " \
    "opened with 'Run as administrator', or Seatrace's service"

#define AS_CHECK(name, bit) _Static_assert(EVENT_TRACE_FLAG_##name == (bit), "choice.h has Windows's value");
SEA_ETW_FLAGS(AS_CHECK)

enum {
    NAME_CHARS = 1024,
    MAX_LOGGERS = 256,
    QPC_CLOCK = 1,
    BUFFER_KILOBYTES = 64, /* the largest event fits */
    LEAST_BUFFERS_PER_CPU = 2,
    FLUSH_SECONDS = 1, /* the least that ETW documents, on which SEA_INBOX_HOLD_NS counts */
    ENABLE_WAIT_MS = 2000,
    STOP_WAIT_MS = 30000,
};

struct properties {
    EVENT_TRACE_PROPERTIES head;
    wchar_t name[NAME_CHARS + 1], file[NAME_CHARS + 1];
};

struct sea_logger {
    wchar_t name[SEA_KERNEL_NAME_BYTES];
    bool is_started;
    TRACEHANDLE consumer;
    HANDLE thread;
    struct sea_inbox *inbox;
};

static const char *cause_of(ULONG status)
{
    return uv_strerror(uv_translate_sys_error((int)status));
}

static EVENT_TRACE_PROPERTIES *blank(struct properties *properties)
{
    *properties = (struct properties){ .head = { .Wnode = { sizeof(*properties), .Flags = WNODE_FLAG_TRACED_GUID },
                                                 .LoggerNameOffset = offsetof(struct properties, name),
                                                 .LogFileNameOffset = offsetof(struct properties, file) } };
    return &properties->head;
}

/* By name, as the handle of a logger that someone has stopped may be another's by now. */
static ULONG control(const wchar_t *name, ULONG code, struct sea_logger_losses *losses)
{
    struct properties properties;
    ULONG status = ControlTraceW(0, name, blank(&properties), code);
    if (status == ERROR_SUCCESS && losses)
        *losses = (struct sea_logger_losses){ properties.head.EventsLost,
                                              properties.head.LogBuffersLost + properties.head.RealTimeBuffersLost };
    return status;
}

int sea_kernel_check(struct sea_error *error)
{
    return sea_is_administrator(NULL) ? 0 : sea_fail(error, NEEDS_RIGHTS);
}

/* One that we may not open could be the service. One that has ended can be opened for as long as anyone holds it. */
static bool is_live_daemon(int32_t pid)
{
    HANDLE process = OpenProcess(SYNCHRONIZE | PROCESS_QUERY_LIMITED_INFORMATION, FALSE, (DWORD)pid);
    if (!process)
        return GetLastError() == ERROR_ACCESS_DENIED;
    bool is_live = WaitForSingleObject(process, 0) == WAIT_TIMEOUT && sea_kernel_is_daemon(pid);
    CloseHandle(process);
    return is_live;
}

static void remove_leftovers(bool also_of_own_pid)
{
    struct properties *all = sea_zalloc(MAX_LOGGERS * sizeof(*all));
    EVENT_TRACE_PROPERTIES *pointers[MAX_LOGGERS];
    ULONG room = 64, count = 0, status; /* a system refuses more room than it can have loggers */
    do {
        room = SEA_MAX(room, count);
        for (ULONG i = 0; i < room; i++)
            pointers[i] = blank(all + i);
        status = QueryAllTracesW(pointers, room, &count);
    } while (status == ERROR_MORE_DATA && count > room && count <= MAX_LOGGERS);
    for (ULONG i = 0; (status == ERROR_SUCCESS || status == ERROR_MORE_DATA) && i < SEA_MIN(count, room); i++) {
        char name[SEA_KERNEL_NAME_BYTES];
        if (WideCharToMultiByte(CP_UTF8, 0, all[i].name, -1, name, sizeof(name), NULL, NULL) &&
            sea_kernel_is_leftover(name, also_of_own_pid, is_live_daemon))
            control(all[i].name, EVENT_TRACE_CONTROL_STOP, NULL);
    }
    free(all);
}

void sea_kernel_remove_leftovers(void)
{
    remove_leftovers(true);
}

struct sea_etw_clock sea_logger_clock(void)
{
    LARGE_INTEGER frequency;
    QueryPerformanceFrequency(&frequency);
    return (struct sea_etw_clock){ frequency.QuadPart, 0 };
}

static ULONG start_with_new_name(struct sea_logger *logger, uint32_t flags, uint64_t bytes_per_cpu, TRACEHANDLE *handle)
{
    MultiByteToWideChar(CP_UTF8, 0, sea_kernel_new_name().text, -1, logger->name, SEA_KERNEL_NAME_BYTES);
    ULONG cpus = SEA_MAX(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), 1);
    ULONG buffers_per_cpu = (ULONG)(sea_kernel_bytes_per_cpu(bytes_per_cpu, cpus) >> 10) / BUFFER_KILOBYTES;
    struct properties properties;
    EVENT_TRACE_PROPERTIES *head = blank(&properties);
    /* Other loggers may leave their GUID to ETW, but a system logger is documented as needing a new one. */
    uv_random(NULL, NULL, &head->Wnode.Guid, sizeof(head->Wnode.Guid), 0, NULL);
    head->Wnode.ClientContext = QPC_CLOCK;
    head->LogFileNameOffset = 0;
    /* Independent, so that our being full does not keep a provider's events from other loggers. */
    head->LogFileMode =
        EVENT_TRACE_REAL_TIME_MODE | EVENT_TRACE_SYSTEM_LOGGER_MODE | EVENT_TRACE_INDEPENDENT_SESSION_MODE;
    head->EnableFlags = flags;
    head->FlushTimer = FLUSH_SECONDS;
    head->BufferSize = BUFFER_KILOBYTES;
    /* All at once, as the scheduler's events come where ETW cannot allocate. */
    head->MinimumBuffers = head->MaximumBuffers = SEA_MAX(buffers_per_cpu, LEAST_BUFFERS_PER_CPU) * cpus;
    return StartTraceW(handle, logger->name, head);
}

static int start(struct sea_logger *logger, uint32_t flags, uint64_t bytes_per_cpu, TRACEHANDLE *handle,
                 struct sea_error *error)
{
    ULONG status = ERROR_ALREADY_EXISTS; /* left by a daemon that had our pid */
    for (int i = 0; status == ERROR_ALREADY_EXISTS && i < MAX_LOGGERS; i++)
        status = start_with_new_name(logger, flags, bytes_per_cpu, handle);
    logger->is_started = status == ERROR_SUCCESS;
    switch (status) {
    case ERROR_SUCCESS:
        return 0;
    case ERROR_ACCESS_DENIED:
        return sea_fail(error, NEEDS_RIGHTS);
    case ERROR_NO_SYSTEM_RESOURCES:
        return sea_fail(error, "Windows has all the loggers that it allows, of which 8 may be system loggers; stop "
                               "another session, or one that 'logman query -ets' lists with 'logman stop NAME -ets'");
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
        return sea_fail(error, "Windows has no memory for a logger's buffers; give a smaller --buffer-size");
    default:
        return sea_fail(error,
                        "cannot start a system logger: %s (error %lu); a container can have none, so record on its "
                        "host, or without --kernel and --etw-provider",
                        cause_of(status), status);
    }
}

static struct sea_etw_guid guid_of(const GUID *guid)
{
    struct sea_etw_guid copy;
    memcpy(&copy, guid, sizeof(copy));
    return copy;
}

static void WINAPI on_record(EVENT_RECORD *record)
{
    const EVENT_HEADER *header = &record->EventHeader;
    const EVENT_DESCRIPTOR *descriptor = &header->EventDescriptor;
    struct sea_etw_event event = {
        .ticks = header->TimeStamp.QuadPart,
        .provider = guid_of(&header->ProviderId),
        .activity = guid_of(&header->ActivityId),
        .keyword = descriptor->Keyword,
        .pid = header->ProcessId,
        .tid = header->ThreadId,
        .cpu = (uint16_t)GetEventProcessorIndex(record),
        .id = descriptor->Id,
        .task = descriptor->Task,
        .version = descriptor->Version,
        .opcode = descriptor->Opcode,
        .level = descriptor->Level,
        .pointer_bytes = header->Flags & EVENT_HEADER_FLAG_32_BIT_HEADER ? 4 : 8,
        .is_classic = header->Flags & EVENT_HEADER_FLAG_CLASSIC_HEADER,
        .is_text = header->Flags & EVENT_HEADER_FLAG_STRING_ONLY,
        .payload = { record->UserData, record->UserDataLength },
    };
    for (USHORT i = 0; i < record->ExtendedDataCount; i++) {
        const EVENT_HEADER_EXTENDED_DATA_ITEM *item = record->ExtendedData + i;
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        const uint8_t *data = (const uint8_t *)(uintptr_t)item->DataPtr;
        sea_etw_extend(&event, item->ExtType, (struct sea_bytes){ data, item->DataSize });
    }
    sea_inbox_put(record->UserContext, &event);
}

static DWORD WINAPI consume(void *context)
{
    TRACEHANDLE consumer = ((const struct sea_logger *)context)->consumer;
    return ProcessTrace(&consumer, 1, NULL, NULL);
}

static int listen_to(struct sea_logger *logger, struct sea_error *error)
{
    EVENT_TRACE_LOGFILEW source = {
        .LoggerName = logger->name,
        .ProcessTraceMode =
            PROCESS_TRACE_MODE_REAL_TIME | PROCESS_TRACE_MODE_EVENT_RECORD | PROCESS_TRACE_MODE_RAW_TIMESTAMP,
        .EventRecordCallback = on_record,
        .Context = logger->inbox,
    };
    logger->consumer = OpenTraceW(&source);
    if (logger->consumer != INVALID_PROCESSTRACE_HANDLE &&
        (logger->thread = CreateThread(NULL, 0, consume, logger, 0, NULL)))
        return 0;
    DWORD status = GetLastError();
    return sea_fail(error,
                    "cannot read the system logger: %s (error %lu); Wine has no ETW, so there record without --kernel "
                    "and --etw-provider",
                    cause_of(status), status);
}

static int enable(TRACEHANDLE handle, const struct sea_etw_provider *provider, struct sea_error *error)
{
    struct sea_etw_guid found;
    if (sea_logger_identify(provider, &found, error) < 0)
        return -1;
    GUID guid;
    memcpy(&guid, &found, sizeof(guid));
    ULONG status = EnableTraceEx2(handle, &guid, EVENT_CONTROL_CODE_ENABLE_PROVIDER, provider->level,
                                  provider->keywords, 0, ENABLE_WAIT_MS, NULL);
    if (status == ERROR_SUCCESS || status == ERROR_TIMEOUT) /* one process that is suspended is enough for that */
        return 0;
    if (status == ERROR_NO_SYSTEM_RESOURCES)
        return sea_fail(error,
                        "the provider %s writes to all the loggers that it can; stop one that 'logman query -ets' "
                        "lists, or leave the provider out",
                        provider->name);
    return sea_fail(error, "Windows refuses the provider %s: %s (error %lu); leave it out", provider->name,
                    cause_of(status), status);
}

int sea_logger_start(const struct sea_etw_choice *choice, uint64_t bytes_per_cpu, struct sea_inbox *inbox,
                     struct sea_logger **out, struct sea_error *error)
{
    struct sea_logger *logger = *out = SEA_NEW(struct sea_logger);
    logger->consumer = INVALID_PROCESSTRACE_HANDLE;
    logger->inbox = inbox;
    remove_leftovers(false);
    TRACEHANDLE handle = 0;
    if (start(logger, choice->flags, bytes_per_cpu, &handle, error) < 0 || listen_to(logger, error) < 0)
        return -1;
    SEA_EACH(provider, choice->providers)
        if (enable(handle, provider, error) < 0)
            return -1;
    return 0;
}

bool sea_logger_count(const struct sea_logger *logger, struct sea_logger_losses *losses)
{
    return WaitForSingleObject(logger->thread, 0) == WAIT_TIMEOUT &&
           control(logger->name, EVENT_TRACE_CONTROL_QUERY, losses) != ERROR_WMI_INSTANCE_NOT_FOUND;
}

bool sea_logger_stop(struct sea_logger *logger, struct sea_logger_losses *losses)
{
    ULONG status = logger->is_started ? control(logger->name, EVENT_TRACE_CONTROL_STOP, losses) : ERROR_SUCCESS;
    bool is_stopped = status == ERROR_SUCCESS || status == ERROR_MORE_DATA || status == ERROR_ACTIVE_CONNECTIONS ||
                      status == ERROR_WMI_INSTANCE_NOT_FOUND;
    if (!is_stopped)
        sea_log("cannot stop the logger: %s (error %lu); run 'logman stop %ls -ets'", cause_of(status), status,
                logger->name);
    logger->is_started = false;

    /* ProcessTrace returns by itself after the last buffer. CloseTrace makes it, and gives up what is left. */
    DWORD result = ERROR_CANCELLED;
    if (is_stopped && logger->thread && WaitForSingleObject(logger->thread, STOP_WAIT_MS) == WAIT_OBJECT_0)
        GetExitCodeThread(logger->thread, &result);
    if (logger->consumer != INVALID_PROCESSTRACE_HANDLE)
        CloseTrace(logger->consumer);
    if (logger->thread) {
        WaitForSingleObject(logger->thread, INFINITE);
        CloseHandle(logger->thread);
    }
    logger->consumer = INVALID_PROCESSTRACE_HANDLE;
    logger->thread = NULL;
    return result == ERROR_SUCCESS;
}

void sea_logger_free(struct sea_logger *logger)
{
    if (!logger)
        return;
    sea_inbox_shut(logger->inbox);
    sea_logger_stop(logger, NULL);
    free(logger);
}
