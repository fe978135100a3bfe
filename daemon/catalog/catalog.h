/* catalog.h: the state folder and the finished sessions in it. The files are the truth; this is a cache of them. */
#pragma once

#include "daemon/catalog/naming.h"
#include "daemon/daemon.h"
#include "proto/control.h"

#define SEA_STATE_UNREADABLE "unreadable"
/* After the name of a snapshot's file, until it is whole. */
#define SEA_PARTIAL_EXTENSION ".partial"

/* Takes the folder for this daemon alone, and completes the files that an earlier one left unfinished. */
int sea_catalog_open(struct sea_daemon *daemon, const char *folder, struct sea_error *error);
void sea_catalog_stop(struct sea_catalog *catalog);
void sea_catalog_free(struct sea_catalog *catalog);

const char *sea_catalog_folder(const struct sea_catalog *catalog);
char *sea_catalog_path(const struct sea_catalog *catalog, const char *name);

/* Notices files that others have added or removed. */
void sea_catalog_refresh(struct sea_catalog *catalog);
void sea_catalog_add(struct sea_catalog *catalog, const char *name, bool needs_sealing);
int sea_catalog_remove(struct sea_catalog *catalog, const char *name, struct sea_error *error);
/* Removes it, and logs that with the name of the limit. */
void sea_catalog_expire(struct sea_catalog *catalog, const char *name, const char *limit);

/* What these return lasts until the catalog changes. */
const Sea__Ctl__Session *sea_catalog_find(const struct sea_catalog *catalog, const char *name);
/* NULL gives the first. */
const Sea__Ctl__Session *sea_catalog_next(const struct sea_catalog *catalog, const Sea__Ctl__Session *session);

/* On the wall clock: when the file of one of those was last written. */
int64_t sea_catalog_written_at(const Sea__Ctl__Session *session);
uint64_t sea_catalog_bytes_of(const struct sea_catalog *catalog, uint32_t owner);
