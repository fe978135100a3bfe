#include "client/seactl/os/os.h"

#include "base/memory.h"
#include "proto/windows/pipe.h"

#include <errno.h>

enum { MAX_PART_BYTES = 64 << 10 };

/* Returns how many bytes have moved. */
static int move_part(HANDLE pipe, char *bytes, DWORD size, bool writes, int patience_ms)
{
    OVERLAPPED request = { .hEvent = CreateEventW(NULL, TRUE, FALSE, NULL) };
    if (!request.hEvent)
        return -ENOMEM;
    int rc = -ECONNRESET;
    if ((writes ? WriteFile(pipe, bytes, size, NULL, &request) : ReadFile(pipe, bytes, size, NULL, &request)) ||
        GetLastError() == ERROR_IO_PENDING) {
        if (WaitForSingleObject(request.hEvent, (DWORD)patience_ms) != WAIT_OBJECT_0 && CancelIoEx(pipe, &request))
            rc = -ETIMEDOUT;
        if (GetOverlappedResult(pipe, &request, &size, TRUE) && size)
            rc = (int)size;
    }
    CloseHandle(request.hEvent);
    return rc;
}

static int transfer(int fd, char *bytes, size_t size, bool writes, int patience_ms)
{
    for (size_t done = 0; done < size;) {
        int rc = move_part(sea_handle_of(fd), bytes + done, (DWORD)SEA_MIN(size - done, MAX_PART_BYTES), writes,
                           patience_ms);
        if (rc < 0)
            return rc;
        done += (size_t)rc;
    }
    return 0;
}

int sea_os_send_all(int fd, const void *bytes, size_t size, int patience_ms)
{
    return transfer(fd, (char *)bytes, size, true, patience_ms);
}

int sea_os_receive(int fd, void *bytes, size_t size, int patience_ms)
{
    return transfer(fd, bytes, size, false, patience_ms);
}

void sea_os_disconnect(int fd)
{
    CloseHandle(sea_handle_of(fd));
}
