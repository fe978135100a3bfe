/* A program of Android's ATrace API. With -DSYSTEM it is instead the system's library, which prints what it is told. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef SYSTEM
#define FUNCTION(head, ...) \
    head \
    { \
        __VA_ARGS__; \
    }
#else
#define FUNCTION(head, ...) head;
#endif
FUNCTION(bool ATrace_isEnabled(void), return false)
FUNCTION(void ATrace_beginSection(const char *name), printf("B %s\n", name))
FUNCTION(void ATrace_endSection(void), puts("E"))
FUNCTION(void ATrace_beginAsyncSection(const char *name, int32_t cookie), printf("S %s %d\n", name, cookie))
FUNCTION(void ATrace_endAsyncSection(const char *name, int32_t cookie), printf("F %s %d\n", name, cookie))
FUNCTION(void ATrace_setCounter(const char *name, int64_t value), printf("C %s %lld\n", name, (long long)value))

#ifndef SYSTEM
static long private_pages(void)
{
    long pages, shared;
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || fscanf(file, "%*d %ld %ld", &pages, &shared) != 2)
        abort();
    fclose(file);
    return pages - shared;
}

/* Reports the pages that the second half of the names has cost. A counter then gives a section's name a definition. */
static int make_up_names(long count)
{
    long before = 0;
    for (long i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof(name), "frame %ld", i);
        if (i == count / 2)
            before = private_pages();
        ATrace_beginSection(name);
        ATrace_endSection();
    }
    fprintf(stderr, "grew by %ld pages\n", private_pages() - before);
    ATrace_beginAsyncSection("fetch", 1);
    ATrace_setCounter("fetch", 1);
    ATrace_endAsyncSection("fetch", 1);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return make_up_names(atol(argv[1]));
    printf("enabled %d\n", ATrace_isEnabled());
    ATrace_endSection();
    ATrace_beginSection("frame");
    ATrace_beginAsyncSection("fetch", -1);
    ATrace_beginAsyncSection("fetch", 2);
    ATrace_beginAsyncSection("decode", 2);
    ATrace_beginSection("draw");
    ATrace_setCounter("queued", -5000000000);
    ATrace_endAsyncSection("fetch", 2);
    ATrace_endSection();
    ATrace_endSection();
    ATrace_endAsyncSection("fetch", -1);
    ATrace_endAsyncSection("decode", 2);
    return 0;
}
#endif
