/* The input is a file of any format. The seeds are traces: Chrome JSON, Perfetto's protobuf and ftrace text. */
#include "tests/fuzz/import.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    import_file(data, size);
    return 0;
}
