/* The loadable extension: the event tables, for any program that has opened a session with SQLite. */
#include "storage/sql/extension/host.h"

#include "storage/sql/tables.h"

SQLITE_EXTENSION_INIT1

enum { OLDEST_SQLITE = 3038000 };

static void close_reader(void *reader)
{
    sea_reader_close(reader);
}

static int add_tables(sqlite3 *db, struct sea_error *error)
{
    if (sqlite3_libversion_number() < OLDEST_SQLITE)
        return sea_fail(error, "Seatrace's tables need SQLite 3.38 or later, and this is %s", sqlite3_libversion());
    const char *path = sqlite3_db_filename(db, "main");
    if (!path || !*path)
        return sea_fail(error, "open a " SEA_FILE_EXTENSION " file first, and then load Seatrace's tables");
    struct sea_reader *reader;
    if (sea_reader_open_as(path, true, &reader, error) < 0)
        return -1;
    /* A module that gives no table, and is there to close the reader with the connection. Its name is new each time,
     * as a statement may still use the reader of an earlier load. */
    static const sqlite3_module nothing;
    char name[64];
    sqlite3_snprintf(sizeof(name), name, "seatrace_reader_%p", (void *)reader);
    if (sqlite3_create_module_v2(db, name, &nothing, reader, close_reader) != SQLITE_OK)
        return sea_fail(error, "%s", sqlite3_errmsg(db));
    return sea_sql_add_tables_to(db, reader, error);
}

__attribute__((visibility("default"))) int sqlite3_extension_init(sqlite3 *db, char **message,
                                                                  const sqlite3_api_routines *host)
{
    SQLITE_EXTENSION_INIT2(host)
    struct sea_error error;
    if (add_tables(db, &error) == 0)
        return SQLITE_OK;
    *message = sqlite3_mprintf("%s", error.text);
    return SQLITE_ERROR;
}
