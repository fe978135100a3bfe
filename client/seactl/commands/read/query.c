#include "base/memory.h"
#include "base/text.h"
#include "client/seactl/output/json.h"
#include "client/seactl/output/table.h"
#include "client/seactl/output/terminal.h"
#include "client/seactl/report/result.h"
#include "client/seactl/report/sql.h"
#include "client/seactl/sessions/session.h"

enum format { TABLE, CSV, JSON, TSV };
enum { MAX_SQL_BYTES = 1 << 20 };

static struct sea_value value_at(sqlite3_stmt *row, int column)
{
    switch (sqlite3_column_type(row, column)) {
    case SQLITE_NULL:
        return sea_text(NULL);
    case SQLITE_INTEGER:
        return sea_int(sqlite3_column_int64(row, column));
    case SQLITE_FLOAT:
        return sea_cell_real(sqlite3_column_double(row, column));
    default: {
        struct sea_value value = { sqlite3_column_type(row, column) == SQLITE_TEXT ? SEA_TEXT : SEA_BLOB,
                                   .text = sqlite3_column_blob(row, column) };
        value.bytes = (uint32_t)sqlite3_column_bytes(row, column);
        value.text = value.text ? value.text : "";
        return value;
    }
    }
}

static void print_tsv(sqlite3_stmt *row)
{
    for (int i = 0, columns = sqlite3_column_count(row); i < columns; i++) {
        char *real = sqlite3_column_type(row, i) == SQLITE_FLOAT ? sea_sql_cell_text(row, i) : NULL;
        const char *text = (const char *)sqlite3_column_text(row, i);
        char *escaped = real ? real : sea_text_escaped(text ? text : "", (size_t)sqlite3_column_bytes(row, i));
        fputs(escaped, stdout);
        putchar(i + 1 < columns ? '\t' : '\n');
        free(escaped);
    }
}

static void print_csv(sqlite3_stmt *row, bool is_header)
{
    for (int i = 0, columns = sqlite3_column_count(row); i < columns; i++) {
        sea_print_csv_value(is_header ? sea_text(sqlite3_column_name(row, i)) : value_at(row, i));
        putchar(i + 1 < columns ? ',' : '\n');
    }
}

static void print_json(sqlite3_stmt *row, bool is_first)
{
    for (int i = 0, columns = sqlite3_column_count(row); i < columns; i++) {
        fputs(i ? ", " : is_first ? "[\n  {" : ",\n  {", stdout);
        sea_print_json_value(sea_text(sqlite3_column_name(row, i)));
        fputs(": ", stdout);
        sea_print_json_value(value_at(row, i));
    }
    putchar('}');
}

static void add_to_table(struct sea_table *table, sqlite3_stmt *row)
{
    int columns = sqlite3_column_count(row);
    for (int i = (int)arrlen(table->columns); i < columns; i++)
        sea_table_column(table, sqlite3_column_name(row, i), sqlite3_column_type(row, i) <= SQLITE_FLOAT);
    for (int i = 0; i < columns; i++) {
        char *text = sea_sql_cell_text(row, i);
        sea_table_cell(table, "%s", text ? text : "NULL");
        free(text);
    }
}

/* JSON that a failure cuts short stays open, so that no program takes it for the whole. */
static int print_rows(sqlite3_stmt *statement, void *context)
{
    enum format format = *(const enum format *)context;
    struct sea_table table = { 0 };
    int rc = sqlite3_step(statement);
    if (format == CSV && (rc == SQLITE_ROW || rc == SQLITE_DONE))
        print_csv(statement, true);
    bool is_first = true;
    for (; rc == SQLITE_ROW && !ferror(stdout); rc = sqlite3_step(statement), is_first = false) {
        if (format == TABLE)
            add_to_table(&table, statement);
        else if (format == CSV)
            print_csv(statement, false);
        else if (format == JSON)
            print_json(statement, is_first);
        else
            print_tsv(statement);
    }
    sea_table_finish(&table);
    if (format == JSON && rc == SQLITE_DONE)
        puts(is_first ? "[]" : "\n]");
    return rc == SQLITE_DONE || rc == SQLITE_ROW ? SQLITE_OK : rc;
}

/* `buffer` is zeroed, and two bytes longer than the limit. */
static int read_input(char *buffer, struct sea_error *error)
{
    size_t bytes = fread(buffer, 1, MAX_SQL_BYTES + 1, stdin);
    if (bytes > MAX_SQL_BYTES)
        return sea_fail(error, "the SQL on standard input is longer than 1 MiB; split it");
    return strlen(buffer) < bytes
               ? sea_fail(error, "the SQL on standard input has zero bytes, as UTF-16 does; save it as UTF-8")
               : 0;
}

static int run(const struct sea_command *command, int argc, char **argv)
{
    const char *format_name = NULL;
    bool wants_json = false;
    const struct sea_option options[] = {
        { "format", "FORMAT", "table, csv, json or tsv", 'f', .text = &format_name },
        SEA_JSON_OPTION(&wants_json),
        { 0 },
    };
    char **operands = sea_parse_options(command, argc, argv, options, 2, 2);
    if (format_name && wants_json)
        sea_usage_error(command, "give one of --json and --format");
    enum format format = wants_json ? JSON : sea_output_is_terminal() ? TABLE : TSV;
    if (format_name)
        format = (enum format)sea_choose(command, "format", format_name,
                                         (const char *const[]){ "table", "csv", "json", "tsv", NULL });

    struct sea_error error;
    struct sea_reader *reader = NULL;
    char *input = strcmp(operands[1], "-") == 0 ? sea_zalloc(MAX_SQL_BYTES + 2) : NULL;
    bool has_failed = sea_open_session(operands[0], &reader, &error) < 0 || (input && read_input(input, &error) < 0) ||
                      sea_run_sql(reader, input ? input : operands[1], print_rows, &format, &error) < 0;
    if (!has_failed && fflush(stdout) == 0)
        sea_print_warnings(reader);
    sea_reader_close(reader);
    free(input);
    return has_failed ? sea_exit_with(&error) : SEA_EXIT_OK;
}

const struct sea_command sea_command_query = {
    "query",
    SEA_SECTION_READ,
    "SESSION SQL [-f FORMAT]",
    "ask a session in SQL",
    "Prints a table on a terminal, and tab-separated rows without a header in a pipe. The session\n"
    "may still be recording. With - for SQL, reads it from standard input.\n"
    "Tables: slice, instant, counter, arg, flow, heap, sched, thread_state, slice_state, kernel_event,\n"
    "sample, blocked_sample, process, thread, track, loss, stall, ledger, stack, symbol and jit_method.\n"
    "Times are nanoseconds.\n"
    "Beside SQLite's functions there are percentile(value, percent) and median(value).\n"
    "\n"
    "Examples:\n"
    "  seactl query demo 'SELECT name, count(*), percentile(dur, 99) FROM slice GROUP BY name'\n"
    "  seactl query demo \"SELECT name FROM pragma_table_info('slice')\" -f csv",
    run,
};
