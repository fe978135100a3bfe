/* daemon.h: a real daemon within the fuzzer, reached through socket pairs. */
#pragma once

#include "base/memory.h"
#include "daemon/daemon.h"
#include "daemon/os/os.h"
#include "daemon/producers/connection.h"
#include "storage/read/reader.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : abort())

static struct sea_daemon fuzzed;
static char fuzzed_folder[32];

static inline void open_daemon(void)
{
    strcpy(fuzzed_folder, "/tmp/sea-fuzz-XXXXXX"); // NOLINT(clang-analyzer-security.insecureAPI.strcpy)
    memset(&fuzzed, 0, sizeof(fuzzed));
    MUST(mkdtemp(fuzzed_folder) && sea_daemon_open(&fuzzed, fuzzed_folder, true, &(struct sea_error){ 0 }) == 0);
    struct sea_config config = sea_config_defaults();
    sea_daemon_configure(&fuzzed, &config, 1024);
}

/* Whatever a producer did, every event of the session must decode. */
static inline void check_readable(const char *path)
{
    struct sea_error error;
    struct sea_reader *reader;
    MUST(sea_reader_open(path, &reader, &error) == 0);
    struct sea_scan *scan = sea_scan_start(reader, SEA_ALL_TIME, ~0U);
    int rc;
    for (const struct sea_batch *batch; (rc = sea_scan_next(scan, &batch, &error)) > 0;)
        continue;
    if (rc < 0)
        sea_log("%s", error.text);
    MUST(rc == 0);
    sea_scan_end(scan);
    sea_reader_close(reader);
}

static inline void close_daemon(void)
{
    sea_daemon_stop(&fuzzed);
    uv_run(&fuzzed.loop, UV_RUN_DEFAULT);
    for (const Sea__Ctl__Session *session; (session = sea_catalog_next(fuzzed.sessions.catalog, NULL));) {
        check_readable(session->path);
        MUST(sea_catalog_remove(fuzzed.sessions.catalog, session->name, &(struct sea_error){ 0 }) == 0);
    }
    sea_daemon_finish(&fuzzed);
    rmdir(fuzzed_folder);
}

static inline void on_started(void *context, const Sea__Ctl__Session *session, const struct sea_error *error)
{
    (void)context;
    MUST(session && !error);
}

/* A session's file takes far longer to make than an input to run, so one serves many. */
static inline void keep_recording(void)
{
    static unsigned runs;
    if (runs++ % 500)
        return;
    if (runs > 1)
        close_daemon();
    else
        atexit(close_daemon);
    open_daemon();
    Sea__Ctl__Start options = SEA__CTL__START__INIT;
    options.stacks = true;
    struct sea_peer owner = { .process.uid = geteuid() };
    MUST(sea_session_start(&fuzzed.sessions, &options, &owner, (struct sea_completion){ on_started },
                           &(struct sea_error){ 0 }) == 0);
    while (fuzzed.sessions.list->state == SEA_SESSION_CREATING)
        uv_run(&fuzzed.loop, UV_RUN_ONCE);
}

/* Returns our end, once the daemon has read the message. `attached_fd` may be -1. */
static inline int send_to_daemon(const void *message, size_t size, int attached_fd)
{
    int pair[2];
    MUST(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair) == 0);
    _Alignas(struct cmsghdr) char space[CMSG_SPACE(sizeof(int))] = { 0 };
    struct iovec part = { (void *)message, size };
    struct msghdr header = { .msg_iov = &part, .msg_iovlen = 1, .msg_control = space, .msg_controllen = sizeof(space) };
    *CMSG_FIRSTHDR(&header) =
        (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS };
    memcpy(CMSG_DATA(CMSG_FIRSTHDR(&header)), &attached_fd, sizeof(int));
    if (attached_fd < 0)
        header.msg_controllen = 0;
    sendmsg(pair[0], &header, MSG_NOSIGNAL);
    sea_server_adopt(fuzzed.server, pair[1]);
    return pair[0];
}

static inline void hang_up(int fd)
{
    close(fd);
    uv_run(&fuzzed.loop, UV_RUN_NOWAIT);
    while (fuzzed.producers.list)
        sea_producer_end(fuzzed.producers.list, NULL);
    uv_run(&fuzzed.loop, UV_RUN_NOWAIT);
}

static inline int make_region(void)
{
    int fd = memfd_create("fuzz", MFD_ALLOW_SEALING);
    MUST(ftruncate(fd, (off_t)sea_layout_for(SEA_MIN_BLOCKS).size) == 0);
    MUST(fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0);
    return fd;
}

static inline struct sea_hello honest_hello(void)
{
    struct sea_hello hello = { .abi_version = SEA_ABI_VERSION,
                               .size_bytes = sizeof(hello),
                               .block_count = SEA_MIN_BLOCKS };
    memcpy(hello.magic, SEA_HELLO_MAGIC, sizeof(hello.magic));
    return hello;
}
