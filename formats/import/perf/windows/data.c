#include "formats/import/perf/perf.h"

int sea_read_perf_data(struct sea_import_buffer *buffer, struct sea_input *input, struct sea_error *error)
{
    (void)buffer;
    return sea_fail(error, "%s is a perf.data file, which only Linux can import; give the text of 'perf script'",
                    input->path);
}
