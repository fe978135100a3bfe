/* A process never forks on Windows. */
#include "client/collector/itt/first_call.h"

void sea_first_call_begin(struct itt_global *global)
{
    (void)global;
}

void sea_first_call_note_bound(void)
{
}

void sea_first_call_end(struct itt_global *global)
{
    (void)global;
}

void __itt_api_fini(struct itt_global *global)
{
    (void)global;
}

bool sea_is_traced_by_adapter(const struct itt_global *global)
{
    (void)global;
    return false;
}
