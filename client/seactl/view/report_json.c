/* The tables of `seactl report` itself, so that the viewer's page and the HTML report cannot differ from them. */
#include "client/seactl/view/view.h"

#include "client/seactl/report/views.h"

enum { MAX_ROWS = 2000 };

static void add_table(char **out, const struct sea_result_table *table)
{
    static const char *const units[] = {
        [SEA_WORDS] = "words", [SEA_NUMBER] = "number",  [SEA_NS] = "ns",       [SEA_MOMENT] = "number",
        [SEA_BYTES] = "bytes", [SEA_FRACTION] = "share", [SEA_CHANGE] = "share"
    };
    sea_json_open(out, NULL, '{');
    sea_json_add(out, "caption", table->caption);
    sea_json_open(out, "columns", '[');
    for (size_t i = 0, count = arrlenu(table->columns); i < count; i++) {
        if (!sea_result_table_shows(table, i))
            continue;
        sea_json_open(out, NULL, '{');
        sea_json_add(out, "title", table->columns[i].title);
        sea_json_add(out, "unit", units[table->columns[i].unit]);
        sea_json_open(out, "cells", '[');
        for (const struct sea_value *cell = table->cells + i; cell < table->cells + table->rows * count;
             cell += count) {
            if (cell->type == SEA_INT)
                sea_json_add(out, NULL, cell->integer);
            else if (cell->type == SEA_REAL)
                sea_json_add(out, NULL, cell->real);
            else
                sea_json_add(out, NULL, cell->type == SEA_TEXT ? cell->text : NULL);
        }
        sea_json_close(out, ']');
        sea_json_close(out, '}');
    }
    sea_json_close(out, ']');
    sea_json_close(out, '}');
}

int sea_json_add_report(char **out, const char *key, struct sea_reader *reader, const struct sea_selection *selection,
                        unsigned by, struct sea_error *error)
{
    struct sea_result result = { { *selection, .by = by }, .limit = MAX_ROWS };
    struct sea_report report = { &result, reader, .wants_summary = by == SEA_BY_NAME };
    sea_result_check_session(&result, reader, "");
    int rc = (by == SEA_PARALLEL_TABLES ? sea_view_parallel : sea_view_flat)(&report, error);
    sea_json_open(out, key, '{');
    sea_json_open(out, "tables", '[');
    for (size_t i = 0; rc == 0 && !report.wants_summary && i < SEA_COUNT(result.tables); i++)
        if (result.tables[i].rows && !result.tables[i].is_blank)
            add_table(out, &result.tables[i]);
    sea_json_close(out, ']');
    sea_json_give_texts(out, "summary", result.summary);
    sea_json_give_texts(out, "warnings", result.warnings);
    sea_json_close(out, '}');
    for (size_t i = 0; i < SEA_COUNT(result.tables); i++)
        sea_result_table_release(&result.tables[i]);
    return rc;
}
