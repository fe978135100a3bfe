/* host.h: comes before every file of the loadable extension, so that all of it calls the SQLite of the program that
 * loads it. Two copies of SQLite in one process would undo each other's file locks. */
#pragma once

#include <sqlite3ext.h>

SQLITE_EXTENSION_INIT3
