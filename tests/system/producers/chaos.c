/* Obeys letters on its input. Each process counts its events in a file named after its pid, which outlives it. */
#include "scenario.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

static volatile int64_t *emitted;

static void open_count(void)
{
    char path[32];
    snprintf(path, sizeof(path), "%d.count", getpid());
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL, 0644);
    CHECK(fd >= 0 && ftruncate(fd, sizeof(*emitted)) == 0);
    emitted = mmap(NULL, sizeof(*emitted), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
}

static void emit(int nests)
{
    const char *names[] = { "d0", "d1", "d2" };
    for (int i = 0; i < nests; i++) {
        for (int depth = 0; depth < 3; depth++, ++*emitted)
            begin(names[depth]);
        for (int depth = 0; depth < 3; depth++, ++*emitted)
            end();
    }
}

static void obey(void)
{
    open_count();
    dprintf(STDOUT_FILENO, "ready\n");
    for (char order; read(STDIN_FILENO, &order, 1) == 1;) {
        if (order == 'b') {
            emit(2000);
        } else if (order == 'f' && fork() == 0) {
            open_count();
            emit(200);
            _exit(0);
        } else if (order == 's') {
            emit(1);
            while (wait(NULL) > 0)
                continue;
            dprintf(STDOUT_FILENO, "ready\n");
        }
    }
}

SCENARIOS(SCENARIO(obey))
