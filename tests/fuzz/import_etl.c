/* The input is an ETW log. */
#include "tests/fuzz/import.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    import_file(data, size);
    return 0;
}
