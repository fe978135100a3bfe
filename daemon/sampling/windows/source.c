/* The table of options refuses --sample on Windows. */
#include "daemon/sampling/source.h"

static int create(const struct sea_source_setup *setup, void **source, struct sea_error *error)
{
    (void)setup, (void)source, (void)error;
    return 0;
}

const struct sea_source_ops sea_sampling_source_ops = { .create = create };
