/* The input is a file of any format. The seeds are profiles: perf.data, perf's text, pprof and folded stacks. */
#include "tests/fuzz/import.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    import_file(data, size);
    return 0;
}
