/* blocked.h: for a thread that must hold a lock while the main thread waits for it. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The main thread may also sleep on its way there, as in its first call to the collector. */
static inline void wait_until_main_blocks_on(const void *lock, size_t bytes)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", getpid());
    for (unsigned long call = 0, address = 0; call != SYS_futex || address - (uintptr_t)lock >= bytes; usleep(1000)) {
        FILE *file = fopen(path, "r");
        if (fscanf(file, "%lu %lx", &call, &address) != 2) /* it says "running" */
            call = 0;
        fclose(file);
    }
}
