/* The input is the lines of an ftrace file. */
#include "tests/fuzz/import.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    write_input("input", "# tracer: nop\n", data, size);
    import_input("input");
    return 0;
}
