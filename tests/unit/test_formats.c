/* The lists that a new exporter or event type joins. */
#include "formats/export/job.h"
#include "storage/sql/columns.h"
#include "tests/unit/suite.h"

START_TEST(each_format_is_found_by_its_name_and_by_its_extension)
{
    for (const struct sea_format *const *format = sea_formats; *format; format++) {
        char *path = sea_asprintf("trace%s", (*format)->extension);
        ck_assert_ptr_eq(sea_format_named((*format)->name), *format);
        ck_assert_msg(sea_format_of_path(path) == *format, "another format claims %s", path);
        ck_assert_ptr_nonnull((*format)->help);
        ck_assert((*format)->destination != SEA_TO_FOLDER || (*format)->wrote_file);
        free(path);
    }
}

/* Exports say that -f sqlite keeps all. */
START_TEST(each_event_type_has_an_sql_table)
{
    unsigned types = 0;
    for (const struct sea_sql_table *table = sea_sql_tables; table->name; table++)
        types |= table->has_annotations ? 0 : table->types;
    ck_assert_uint_eq(types, SEA_TYPE_BIT(SEA_EVENT_TYPE_COUNT) - 1);
}

SEA_TEST_MAIN(each_format_is_found_by_its_name_and_by_its_extension, each_event_type_has_an_sql_table)
