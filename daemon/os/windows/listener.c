/* A pipe has no backlog, so many instances listen at once. Windows tells who a client is only once some of its bytes
 * have been read, so it is accepted only then. The listener's descriptor is the event that all of these share. */
#include "daemon/os/os.h"

#include "base/memory.h"
#include "daemon/os/socket_in_use.h"
#include "daemon/os/windows/identity.h"
#include "daemon/os/windows/pipe.h"

#include <errno.h>

enum { LISTENING = 64, MAX_SILENT = 512, BUFFER_BYTES = 64 << 10 };

static struct {
    wchar_t name[SEA_PIPE_NAME_CHARS];
    SECURITY_ATTRIBUTES security;
    HANDLE event;
    struct sea_pipe **pipes; /* oldest first */
} own;

static bool add_instance(void)
{
    /* With no instance of ours left, the name may have become another's. */
    DWORD first = arrlen(own.pipes) ? 0 : FILE_FLAG_FIRST_PIPE_INSTANCE;
    HANDLE instance = CreateNamedPipeW(own.name, PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | first,
                                       PIPE_TYPE_BYTE | PIPE_REJECT_REMOTE_CLIENTS, PIPE_UNLIMITED_INSTANCES,
                                       BUFFER_BYTES, BUFFER_BYTES, 0, &own.security);
    if (instance != INVALID_HANDLE_VALUE)
        arrput(own.pipes, sea_pipe_listen(instance, own.event));
    return instance != INVALID_HANDLE_VALUE;
}

static size_t count_in_state(unsigned state)
{
    size_t count = 0;
    SEA_EACH(pipe, own.pipes)
        count += (*pipe)->state == state;
    return count;
}

static bool replenish(void)
{
    for (size_t count = count_in_state(SEA_PIPE_LISTENING); count < LISTENING; count++)
        if (!add_instance())
            return count > 0;
    return true;
}

/* Any local process may send events. What its user may ask for is decided for each request. Clients check the owner. */
static PSECURITY_DESCRIPTOR describe_access(void)
{
    const char *own = sea_sid_text_of(sea_os_own_uid());
    char *text = sea_asprintf("O:%sD:(A;;FA;;;%s)(A;;0x%lx;;;WD)", sea_is_administrator(NULL) ? "BA" : own, own,
                              (unsigned long)SEA_PIPE_CLIENT_ACCESS);
    PSECURITY_DESCRIPTOR descriptor = sea_parse_access(text);
    free(text);
    return descriptor;
}

static int check_vacant(const char *path, struct sea_error *error)
{
    int cause = sea_check_socket_unused(path, error);
    if (cause == EPERM)
        return sea_fail(error, "another user has made the pipe %s; choose another with --socket", path);
    return cause < 0 ? -1 : 0;
}

int sea_os_listen(const char *path, bool *is_own, struct sea_error *error)
{
    *is_own = true;
    if (strlen(path) >= SEA_ENDPOINT_BYTES || !sea_pipe_name(path, own.name))
        return sea_fail(error, "a pipe's name has from 1 to %d bytes; choose another with --socket",
                        SEA_ENDPOINT_BYTES - 1);
    if (check_vacant(path, error) < 0)
        return -1;
    own.security = (SECURITY_ATTRIBUTES){ sizeof(own.security), describe_access() };
    own.event = CreateEventW(NULL, TRUE, FALSE, NULL);
    if (!own.security.lpSecurityDescriptor || !own.event || !replenish())
        return sea_fail(error, "cannot listen on %s: %s; choose another path with --socket", path,
                        sea_cause_text(GetLastError()));
    SetEvent(own.event);
    return sea_fd_of(own.event);
}

/* The name goes with its last instance. */
void sea_os_forget_socket(const char *path)
{
    (void)path;
}

static struct sea_pipe *take_first_in_state(unsigned state)
{
    for (size_t i = 0; i < arrlenu(own.pipes); i++) {
        struct sea_pipe *pipe = own.pipes[i];
        if (pipe->state == state) {
            arrdel(own.pipes, i);
            return pipe;
        }
    }
    return NULL;
}

/* Each new request resets the event, and may so hide that another is over. */
static bool has_news(void)
{
    SEA_EACH(pipe, own.pipes)
        if (HasOverlappedIoCompleted(&(*pipe)->reading))
            return true;
    return false;
}

int sea_os_accept(int listener)
{
    (void)listener;
    ResetEvent(own.event);
    SEA_EACH(pipe, own.pipes)
        sea_pipe_advance(*pipe);
    bool can_listen = replenish();
    for (struct sea_pipe *ended; (ended = take_first_in_state(SEA_PIPE_ENDED));)
        sea_pipe_free(ended);
    for (size_t silent = count_in_state(SEA_PIPE_READING); silent > MAX_SILENT; silent--)
        sea_pipe_free(take_first_in_state(SEA_PIPE_READING));

    struct sea_pipe *pipe = take_first_in_state(SEA_PIPE_HOLDING);
    if (!can_listen || has_news())
        SetEvent(own.event);
    return pipe ? sea_pipe_open(pipe) : can_listen ? -EAGAIN : -ENOMEM;
}

bool sea_listener_close(int fd)
{
    if (!own.event || fd != sea_fd_of(own.event))
        return false;
    SEA_EACH(pipe, own.pipes)
        sea_pipe_free(*pipe);
    arrfree(own.pipes);
    LocalFree(own.security.lpSecurityDescriptor);
    CloseHandle(own.event);
    own.event = NULL;
    return true;
}

size_t sea_os_queue_limit(void)
{
    return 0;
}
