#include "formats/import/ftrace/ftrace.h"

int sea_read_trace_dat(struct sea_import_buffer *buffer, struct sea_input *input, struct sea_error *error)
{
    (void)buffer;
    return sea_fail(error, "%s is a trace.dat, which only Linux can import; give the text of 'trace-cmd report -t'",
                    input->path);
}
