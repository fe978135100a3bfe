/* Windows has no CPU timer. */
#include "client/seactl/recording/unsampled.h"

int64_t sea_children_cpu_ns(void)
{
    return 0;
}

void sea_explain_unsampled(struct sea_reader *reader, int64_t cpu_ns)
{
    (void)reader;
    (void)cpu_ns;
}
