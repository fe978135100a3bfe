/* Writes to standard output a sample of itself, as the timer would take it, and then its mappings. It is for a machine
 * that is emulated, and so has no perf events. The sample's stack has a signal frame, and a function without call frame
 * information. */
#include "../spin.h"
#include "client/timer/linux/machine.h"

#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

void restorer(void) __attribute__((visibility("hidden")));
__asm__(".text; nop; restorer: mov x8, #139; svc #0"); /* unwinders know a signal frame by these */

void chains(void (*function)(void));
__asm__(".text; .type chains, %function; chains: sub sp, sp, #64; stp x29, x30, [sp, #16]; add x29, sp, #16; blr x0;"
        "ldp x29, x30, [sp, #16]; add sp, sp, #64; ret; .size chains, . - chains");

static void dump(int number, siginfo_t *info, void *context)
{
    static struct sea_timer_slot slot;
    uint64_t sp = sea_save_registers(context, &slot);
    slot.bytes = (uint32_t)(getauxval(AT_RANDOM) - sp);
    memcpy(slot.data, (void *)sp, slot.bytes);
    fwrite(&slot, sizeof(slot), 1, stdout);
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int letter; (letter = getc(maps)) != EOF;)
        putchar(letter);
    fflush(stdout);
    _exit(0);
}

FUNCTION void leaf(void)
{
    __builtin_trap();
}

FUNCTION void handler(int number)
{
    leaf();
    STAY_ON_STACK();
}

FUNCTION void faults(void)
{
    *(volatile int *)8 = 0;
}

FUNCTION void varies(void)
{
    volatile char *room = __builtin_alloca(getpid() % 64 + 1);
    *room = 1;
    faults();
    *room = 2;
}

int main(void)
{
    sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = dump, .sa_flags = SA_SIGINFO }, NULL);
    SEA_SYSCALL(rt_sigaction, SIGSEGV, ((long[4]){ (long)handler, 0x04000000, (long)restorer }), NULL, 8);
    chains(varies);
    return 1;
}
