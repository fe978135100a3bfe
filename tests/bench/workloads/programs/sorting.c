/* bench_sorting ROUNDS: a small program with no instrumentation, whose stacks are deep and pass through libc. */
#include <stdlib.h>

enum { COUNT = 50000, DEPTH = 8 };

static unsigned numbers[COUNT];

static int compare(const void *first, const void *second)
{
    unsigned a = *(const unsigned *)first, b = *(const unsigned *)second;
    return (a > b) - (a < b);
}

__attribute__((noinline)) static void shuffle(void)
{
    static unsigned state = 1;
    for (int i = 0; i < COUNT; i++)
        numbers[i] = state = state * 1664525 + 1013904223;
}

__attribute__((noinline)) static void sort_at(int depth)
{
    if (depth) {
        sort_at(depth - 1);
    } else {
        shuffle();
        qsort(numbers, COUNT, sizeof(*numbers), compare);
    }
    __asm__ volatile(""); /* so that the calls keep their frames */
}

int main(int argc, char **argv)
{
    for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0; rounds > 0; rounds--)
        sort_at(DEPTH);
    return numbers[0] > numbers[COUNT - 1];
}
