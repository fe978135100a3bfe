/* Counts the distinct addresses in a stream of requests. It is far slower than it should be: docs/tutorial.md finds out
 * why. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKETS = 1 << 16, BATCHES = 200, REQUESTS_IN_BATCH = 500 };

struct visitor {
    struct visitor *next;
    char address[16];
    long requests;
};

static struct visitor *table[BUCKETS];
static long visitors;

static unsigned hash_of(const char *text)
{
    unsigned hash = 0;
    while (*text)
        hash += (unsigned char)*text++;
    return hash;
}

static struct visitor *find_visitor(const char *address)
{
    struct visitor **link = &table[hash_of(address) % BUCKETS];
    while (*link && strcmp((*link)->address, address) != 0)
        link = &(*link)->next;
    if (!*link) {
        *link = calloc(1, sizeof(**link));
        if (!*link)
            abort();
        snprintf((*link)->address, sizeof((*link)->address), "%s", address);
        visitors++;
    }
    return *link;
}

static void read_address(char *address, size_t size)
{
    static unsigned state = 1;
    state = state * 1664525 + 1013904223;
    snprintf(address, size, "10.0.%u.%u", state >> 25, (state >> 17) & 255);
}

static void count_batch(void)
{
    for (int i = 0; i < REQUESTS_IN_BATCH; i++) {
        char address[16];
        read_address(address, sizeof(address));
        find_visitor(address)->requests++;
    }
}

int main(void)
{
    for (int batch = 0; batch < BATCHES; batch++)
        count_batch();
    printf("%ld visitors\n", visitors);
    return 0;
}
