#include "daemon/sampling/unwinder/linux/callers.h"

#include "base/memory.h"

enum {
    MATCHED_FRAMES = 4,
    OUTER_FRAMES = 128, /* what lies between those and the copy is mostly more of the same recursion */
    MAX_FRAMES = 8192,
    THREAD_SLOTS = 256, /* threads that share one take it from each other, and their stacks stay cut */
};

/* A thread's last stack, if that reached its first function. */
static struct stack {
    int32_t tid;
    uint64_t *hashes;             /* of all frames' registers, from the outermost */
    struct sea_code_frame *outer; /* the first OUTER_FRAMES of them, from the innermost */
} stacks[THREAD_SLOTS];

static uint64_t *hashes; /* of the sample at hand, from the innermost frame that is in known code */

void sea_callers_note_frame(const struct sea_thread_state *state)
{
    uint64_t hash = state->pc;
    for (uint32_t left = sea_kept_registers(state->machine) | 1U << sea_sp_register(state->machine); left;
         left &= left - 1)
        hash = (hash ^ hash >> 29) * UINT64_C(0x9e3779b97f4a7c15) + state->registers[__builtin_ctz(left)];
    arrput(hashes, hash);
}

/* How many frames of the last stack lie beyond the outermost of the sample at hand, or 0 if the two do not meet. */
static size_t count_callers(const struct stack *last)
{
    for (size_t at = 1; arrlen(hashes) > MATCHED_FRAMES && at + MATCHED_FRAMES <= arrlenu(last->hashes); at++) {
        size_t same = 0;
        while (same < MATCHED_FRAMES && last->hashes[at + same] == hashes[arrlenu(hashes) - 1 - same])
            same++;
        if (same == MATCHED_FRAMES)
            return at;
    }
    return 0;
}

size_t sea_callers_take_sample(int32_t tid, const struct sea_code_frame *frames, size_t count, bool is_cut,
                               const struct sea_code_frame **outer)
{
    struct stack *stack = &stacks[(uint32_t)tid % THREAD_SLOTS];
    size_t callers = is_cut && stack->tid == tid ? count_callers(stack) : 0;
    size_t kept = SEA_MIN(callers, OUTER_FRAMES), own = is_cut && !callers ? 0 : arrlenu(hashes);
    stack->tid = tid;
    arrsetlen(stack->hashes, callers);
    for (size_t i = 0; i < own && arrlen(stack->hashes) < MAX_FRAMES; i++)
        arrput(stack->hashes, hashes[own - 1 - i]);
    sea_array_clear(hashes);

    size_t added = SEA_MIN(own, OUTER_FRAMES - kept), before = arrlenu(stack->outer);
    arrsetcap(stack->outer, OUTER_FRAMES);
    memmove(stack->outer + added, stack->outer + before - kept, kept * sizeof(*frames));
    memcpy(stack->outer, frames + count - added, added * sizeof(*frames));
    arrsetlen(stack->outer, added + kept);
    *outer = stack->outer + added;
    return kept;
}

void sea_callers_forget(void)
{
    for (size_t i = 0; i < THREAD_SLOTS; i++)
        stacks[i].tid = 0;
}
