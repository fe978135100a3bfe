#include "client/adapters/common/ranges.h"

enum { MAX_DEPTH = 2048 };

static _Thread_local struct stack {
    int count, beyond;
    struct range {
        const void *domain;
        sea_handle name;
        int depth;
    } open[MAX_DEPTH];
} thread_stack;

/* Makes the compiler look the variable up once. */
static struct stack *own_stack(void)
{
    struct stack *stack = &thread_stack;
    __asm__("" : "+r"(stack));
    return stack;
}

static int innermost_of(const struct stack *stack, const void *domain)
{
    int place = stack->count - 1;
    while (place >= 0 && stack->open[place].domain != domain)
        place--;
    return place;
}

int sea_push_range(const void *domain, sea_handle name)
{
    struct stack *stack = own_stack();
    if (SEA_UNLIKELY(stack->count == MAX_DEPTH)) {
        static _Atomic bool has_said;
        if (!has_said)
            sea_adapter_say("ranges more than %d deep are left out; a push may lack its pop", MAX_DEPTH);
        has_said = true;
        return MAX_DEPTH + stack->beyond++;
    }
    int outer = innermost_of(stack, domain), depth = outer < 0 ? 0 : stack->open[outer].depth + 1;
    stack->open[stack->count++] = (struct range){ domain, name, depth };
    sea_begin(name);
    return depth;
}

int sea_pop_range(const void *domain)
{
    struct stack *stack = own_stack();
    if (SEA_UNLIKELY(stack->beyond))
        return MAX_DEPTH + --stack->beyond;
    int place = innermost_of(stack, domain);
    if (place < 0)
        return -1;
    int depth = stack->open[place].depth;
    for (int i = --stack->count; i >= place; i--)
        sea_end(stack->open[i].name);
    /* Slices nest, so the ranges of other domains that outlast this one go on as new slices. */
    for (int i = place; i < stack->count; i++) {
        stack->open[i] = stack->open[i + 1];
        sea_begin(stack->open[i].name);
    }
    return depth;
}
