/* api/sql: the first rows of a query's last statement. */
#include "client/seactl/view/view.h"

#include "client/seactl/report/sql.h"

enum { MAX_ROWS = 1000, MAX_CELL_BYTES = 2000, STEPS_BETWEEN_CHECKS = 10000 };

/* A number is an object with its text, which keeps all its digits. */
static void add_cell(char **out, sqlite3_stmt *row, int column)
{
    char *text = sea_sql_cell_text(row, column);
    if (sqlite3_column_type(row, column) <= SQLITE_FLOAT) {
        sea_json_open(out, NULL, '{');
        sea_json_add(out, "number", text);
        sea_json_close(out, '}');
    } else if (text) {
        sea_json_add_cut(out, text, MAX_CELL_BYTES);
    } else {
        sea_json_add(out, NULL, text);
    }
    free(text);
}

static int take_rows(sqlite3_stmt *statement, void *context)
{
    char **out = context;
    int columns = sqlite3_column_count(statement), rc;
    arrfree(*out);
    sea_json_open(out, NULL, '{');
    sea_json_open(out, "columns", '[');
    for (int i = 0; i < columns; i++)
        sea_json_add(out, NULL, sqlite3_column_name(statement, i));
    sea_json_close(out, ']');
    sea_json_open(out, "rows", '[');
    for (int rows = 0; (rc = sqlite3_step(statement)) == SQLITE_ROW && rows < MAX_ROWS; rows++) {
        sea_json_open(out, NULL, '[');
        for (int i = 0; i < columns; i++)
            add_cell(out, statement, i);
        sea_json_close(out, ']');
    }
    sea_json_close(out, ']');
    sea_json_add(out, "hasMore", (bool)(rc == SQLITE_ROW));
    sea_json_close(out, '}');
    return rc == SQLITE_ROW || rc == SQLITE_DONE ? SQLITE_OK : rc;
}

static int is_cancelled(void *analysis)
{
    return !((const struct sea_analysis *)analysis)->request.selection.progress(0);
}

static int analyse(const struct sea_analysis *analysis, char **out, struct sea_error *error)
{
    char *result = NULL;
    sqlite3_progress_handler(sea_reader_db(analysis->reader), STEPS_BETWEEN_CHECKS, is_cancelled, (void *)analysis);
    int rc = sea_run_sql(analysis->reader, analysis->sql, take_rows, &result, error);
    if (rc == 0 && !result)
        rc = sea_fail(error, "there is no statement to run");
    sea_append_array(out, result);
    arrfree(result);
    return rc;
}

void sea_answer_sql(struct sea_request *request)
{
    struct sea_analysis analysis = { .sql = sea_strdup(sea_request_text(request, "sql")) };
    if (!analysis.sql)
        request->bad_parameter = "sql";
    sea_jobs_begin_analysis(request, &analysis, analyse);
}
