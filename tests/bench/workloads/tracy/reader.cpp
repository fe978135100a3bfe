/*
 * Usage: bench_tracy_reader COUNT_FILE PROGRAM ARGUMENT...
 *
 * Runs a program that has Tracy's client, takes its events as Tracy's server would, and writes to COUNT_FILE how many
 * begins, ends, values and plot points came. It keeps nothing else. The packaged client announces itself by broadcast,
 * so both run in a network namespace that has only a loopback device.
 */
#include <common/TracyProtocol.hpp>
#include <common/TracyQueue.hpp>

#include <err.h>
#include <lz4.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

using tracy::QueueType;

enum { PORT = 8086, CONNECT_TRIES = 2000, CONNECT_PAUSE_US = 5000 };

static void leave_the_network(void)
{
    if (unshare(CLONE_NEWUSER | CLONE_NEWNET) < 0)
        err(EXIT_FAILURE, "cannot make a user and a network namespace");
    struct ifreq loopback = {};
    strcpy(loopback.ifr_name, "lo");
    loopback.ifr_flags = IFF_UP;
    if (ioctl(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), SIOCSIFFLAGS, &loopback) < 0)
        err(EXIT_FAILURE, "cannot bring the loopback device up");
}

static pid_t start(char **command)
{
    static const char *const switches[] = { "TRACY_NO_SYS_TRACE", "TRACY_NO_SAMPLING", "TRACY_ONLY_LOCALHOST",
                                            "TRACY_ONLY_IPV4", "TRACY_NO_EXIT" };
    for (const char *name : switches)
        setenv(name, "1", true);
    unsetenv("TRACY_PORT");
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL); /* it would wait for a reader for ever */
        execv(command[0], command);
    }
    if (child <= 0)
        err(EXIT_FAILURE, "cannot start %s", command[0]);
    return child;
}

static void receive(int client, void *data, size_t size)
{
    if (recv(client, data, size, MSG_WAITALL) != (ssize_t)size)
        errx(EXIT_FAILURE, "Tracy's client hung up early");
}

static void transmit(int client, const void *data, size_t size)
{
    if (send(client, data, size, MSG_NOSIGNAL) != (ssize_t)size)
        err(EXIT_FAILURE, "cannot write to Tracy's client");
}

static int connect_to_client(void)
{
    const struct sockaddr_in address = { AF_INET, htons(PORT), { htonl(INADDR_LOOPBACK) }, {} };
    int client = socket(AF_INET, SOCK_STREAM, 0);
    for (int tries = 0; connect(client, (const struct sockaddr *)&address, sizeof(address)) < 0; tries++) {
        if (tries == CONNECT_TRIES)
            err(EXIT_FAILURE, "cannot connect to Tracy's client");
        usleep(CONNECT_PAUSE_US);
    }
    uint32_t version = tracy::ProtocolVersion;
    transmit(client, tracy::HandshakeShibboleth, tracy::HandshakeShibbolethSize);
    transmit(client, &version, sizeof(version));
    tracy::HandshakeStatus status;
    receive(client, &status, sizeof(status));
    if (status != tracy::HandshakeWelcome)
        errx(EXIT_FAILURE, "Tracy's client refused the connection with status %d", status);
    tracy::WelcomeMessage welcome;
    receive(client, &welcome, sizeof(welcome));
    return client;
}

/* Adds to `counts` by type. Items of varying size come only as answers to queries, except for the two below. */
static void count_items(const char *at, const char *end, uint64_t *counts)
{
    while (at < end) {
        uint8_t type = (uint8_t)*at;
        if (type >= (int)QueueType::StringData)
            errx(EXIT_FAILURE, "Tracy's client sent an item of type %d unasked", type);
        counts[type]++;
        at += tracy::QueueDataSize[type];
        if (type == (int)QueueType::SingleStringData || type == (int)QueueType::SecondStringData) {
            uint16_t length;
            memcpy(&length, at, sizeof(length));
            at += sizeof(length) + length;
        }
    }
}

static uint64_t count_events(int client)
{
    /* A frame may refer to the one before. */
    static char packed[tracy::LZ4Size], frames[3 * tracy::TargetFrameSize];
    static uint64_t counts[(int)QueueType::NUM_TYPES];
    LZ4_streamDecode_t stream = {};
    for (char *frame = frames; !counts[(int)QueueType::Terminate];) {
        tracy::lz4sz_t packed_size;
        receive(client, &packed_size, sizeof(packed_size));
        if (packed_size > sizeof(packed))
            errx(EXIT_FAILURE, "Tracy's client sent a frame of %u bytes", packed_size);
        receive(client, packed, packed_size);
        int size = LZ4_decompress_safe_continue(&stream, packed, frame, (int)packed_size, tracy::TargetFrameSize);
        if (size < 0)
            errx(EXIT_FAILURE, "Tracy's client sent a frame that does not decompress");
        count_items(frame, frame + size, counts);
        frame = frame + size > frames + 2 * tracy::TargetFrameSize ? frames : frame + size;
    }
    const tracy::ServerQueryPacket farewell = { tracy::ServerQueryTerminate, 0, 0 };
    transmit(client, &farewell, sizeof(farewell));
    return counts[(int)QueueType::ZoneBegin] + counts[(int)QueueType::ZoneEnd] + counts[(int)QueueType::ZoneValue] +
           counts[(int)QueueType::PlotDataInt];
}

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(2, "usage: %s COUNT_FILE PROGRAM ARGUMENT...", argv[0]);
    FILE *count_file = fopen(argv[1], "we");
    if (!count_file)
        err(EXIT_FAILURE, "cannot write %s", argv[1]);
    leave_the_network();
    pid_t child = start(argv + 2);
    fprintf(count_file, "%llu\n", (unsigned long long)count_events(connect_to_client()));
    int status;
    return fclose(count_file) == 0 && waitpid(child, &status, 0) == child && status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
