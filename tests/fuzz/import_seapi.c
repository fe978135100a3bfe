/* The input is the records of a thread in a SEA folder. Its second half is another domain's too, in a cut. */
#include "tests/fuzz/import.h"

#include "base/os.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    sea_make_folders(in_scratch("in-7/a"), 0700, &(struct sea_error){ 0 });
    sea_make_folders(in_scratch("in-7/b"), 0700, &(struct sea_error){ 0 });
    write_input("in-7/process.dct", size % 2 ? "{'bits':32}" : "", data, 0);
    write_input("in-7/1.str", "__process__", data, 0);
    write_input("in-7/4096.mdl", "", data, SEA_MIN(size, 16));
    write_input("in-7/a/8.sea", "", data, size);
    write_input("in-7/b/8!cut-1.sea", "", data + size / 2, size - size / 2);
    import_input("in-7");
    return 0;
}
