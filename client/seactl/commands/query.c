#include "base/memory.h"
#include "base/text.h"
#include "client/seactl/options.h"
#include "client/seactl/session.h"
#include "client/seactl/table.h"
#include "storage/sql/tables.h"

#include <uv.h>

static void print_separated(sqlite3_stmt *row)
{
    for (int i = 0, columns = sqlite3_column_count(row); i < columns; i++) {
        const char *text = (const char *)sqlite3_column_text(row, i);
        char *escaped = sea_text_escaped(text ? text : "", (size_t)sqlite3_column_bytes(row, i));
        fputs(escaped, stdout);
        putchar(i + 1 < columns ? '\t' : '\n');
        free(escaped);
    }
}

static void add_to_table(struct sea_table *table, sqlite3_stmt *row)
{
    int columns = sqlite3_column_count(row);
    for (int i = (int)arrlen(table->columns); i < columns; i++)
        sea_table_column(table, sqlite3_column_name(row, i), sqlite3_column_type(row, i) <= SQLITE_FLOAT);
    for (int i = 0; i < columns; i++) {
        const char *text = (const char *)sqlite3_column_text(row, i);
        sea_table_cell(table, "%s", text ? text : "NULL");
    }
}

static int print_rows(sqlite3_stmt *statement)
{
    bool is_terminal = uv_guess_handle(fileno(stdout)) == UV_TTY;
    struct sea_table table = { 0 };
    int rc;
    while ((rc = sqlite3_step(statement)) == SQLITE_ROW) {
        if (is_terminal)
            add_to_table(&table, statement);
        else
            print_separated(statement);
    }
    sea_table_finish(&table);
    return rc == SQLITE_DONE ? SQLITE_OK : rc;
}

static int execute(sqlite3 *db, const char *sql, struct sea_error *error)
{
    sqlite3_limit(db, SQLITE_LIMIT_ATTACHED, 0);
    int rc = 0;
    while (rc == 0 && *sql) {
        sqlite3_stmt *statement;
        bool is_valid = sqlite3_prepare_v2(db, sql, -1, &statement, &sql) == SQLITE_OK;
        if (statement && !sqlite3_stmt_readonly(statement))
            rc = sea_fail(error, "a query cannot change a session; use SELECT");
        else if (!is_valid || (statement && print_rows(statement) != SQLITE_OK))
            rc = sea_fail(error, "%s; 'seactl query --help' lists the tables", sqlite3_errmsg(db));
        sqlite3_finalize(statement);
    }
    return rc;
}

static int run(const struct sea_command *command, int argc, char **argv)
{
    char **operands = sea_parse_options(command, argc, argv, NULL, 2, 2);
    struct sea_error error;
    struct sea_reader *reader;
    if (sea_open_session(operands[0], &reader, &error) < 0)
        return sea_exit_with(&error);
    bool failed = sea_sql_add_tables(reader, &error) < 0 || execute(sea_reader_db(reader), operands[1], &error) < 0;
    sea_reader_close(reader);
    return failed ? sea_exit_with(&error) : SEA_EXIT_OK;
}

const struct sea_command sea_command_query = {
    "query",
    SEA_SECTION_READ,
    "SESSION SQL",
    "ask a session in SQL",
    "Prints a table on a terminal, and tab-separated rows without a header in a pipe.\n"
    "Tables: slice, instant, counter, arg, flow, heap, process, thread, track, loss, stall,\n"
    "ledger, stack, symbol and jit_method. Times are nanoseconds.\n"
    "\n"
    "Examples:\n"
    "  seactl query demo 'SELECT name, count(*), sum(dur) FROM slice GROUP BY name'\n"
    "  seactl query demo \"SELECT name FROM pragma_table_info('slice')\"",
    run,
};
