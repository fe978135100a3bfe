/* USDT probes for tasks, counters and markers. Events come here while a tracer is attached, once their thread has seen
 * that on a slow path, and always if SEATRACE_PROBES is set.
 *
 * An idle event reads only two words, one that the daemon shares and one that a fork clears. The kernel can count
 * tracers only in a private mapping of the library's file, which neither word can lie in, and a third word would cost
 * every event a test. So a process that is idle beside a daemon does not notice a tracer. */
#include "client/collector/core/mirror.h"
#include "client/collector/mirror/names.h"

#include <errno.h>
#include <stdlib.h>

#define TEXT_OF(token) #token
#define TEXT(macro) TEXT_OF(macro)
#define WORD TEXT(__SIZEOF_POINTER__)

/* A tracer counts itself in a probe's semaphore. The kernel can do so only in a section that the file backs. */
#define SEMAPHORE(probe) __attribute__((used, section(".probes"))) static volatile uint16_t probe##_semaphore
SEMAPHORE(task_begin);
SEMAPHORE(task_end);
SEMAPHORE(counter);
SEMAPHORE(marker);

/* A nop for the tracer's breakpoint, and a note in SystemTap's format 3 that says where it and its arguments are.
 * Tracers compare the address of .stapsdt.base with the one in the note, to see whether the file was prelinked. */
/* clang-format off */
#define PROBE(probe, further_arguments, ...) \
    __asm__ volatile("990: nop\n" \
                     ".pushsection .note.stapsdt, \"\", \"note\"\n" \
                     ".balign 4\n" \
                     ".4byte 8, 992f - 991f, 3\n" \
                     ".asciz \"stapsdt\"\n" \
                     "991: .dc.a 990b, _.stapsdt.base, " #probe "_semaphore\n" \
                     ".asciz \"seatrace\", \"" #probe "\", \"" WORD "@%0 " WORD "@%1" further_arguments "\"\n" \
                     "992: .balign 4\n" \
                     ".popsection" : : __VA_ARGS__ : "memory")
/* A static program's own probes share the section, which must hold one byte in all. */
__asm__(".pushsection .stapsdt.base, \"aG\", \"progbits\", .stapsdt.base, comdat\n"
        ".weak _.stapsdt.base\n"
        ".hidden _.stapsdt.base\n"
        "_.stapsdt.base: .space 1\n"
        ".popsection");
/* clang-format on */

#define NAMES "r"(sea_domain_name(record->label)), "r"(sea_name_text(record->label, address))

static void fire(const struct sea_record *record, uint32_t depth)
{
    (void)depth;
    int saved = errno;
    char address[SEA_ADDRESS_BYTES];
    if (record->kind == SEA_RECORD_TASK_BEGIN && task_begin_semaphore)
        PROBE(task_begin, "", NAMES);
    else if (record->kind == SEA_RECORD_TASK_END && task_end_semaphore)
        PROBE(task_end, "", NAMES);
    else if (record->kind == SEA_RECORD_MARKER && marker_semaphore)
        PROBE(marker, "", NAMES);
    else if (record->kind == SEA_RECORD_COUNTER && counter_semaphore) {
        enum sea_wire_type type = sea_counter_type(record->label);
        uintptr_t letter = type == SEA_WIRE_REAL ? 'f' : type == SEA_WIRE_INT ? 'd' : 'u';
        PROBE(counter, " -8@%2 " WORD "@%3", NAMES, "m"(record->value), "r"(letter));
    }
    errno = saved;
}

static bool has_tracer(void)
{
    return task_begin_semaphore | task_end_semaphore | counter_semaphore | marker_semaphore;
}

SEA_REGISTERS_HOOKS static void register_mirror(void)
{
    static struct sea_mirror mirror = {
        .write = fire,
        .groups = SEA_GROUP_BIT(SEA_GROUP_TASK) | SEA_GROUP_BIT(SEA_GROUP_COUNTER) | SEA_GROUP_BIT(SEA_GROUP_MARKER),
    };
    const char *setting = secure_getenv("SEATRACE_PROBES");
    bool is_asked = setting && *setting && strcmp(setting, "0") != 0;
    mirror.is_on = is_asked ? NULL : has_tracer;
    sea_mirror_register(&mirror);
}
