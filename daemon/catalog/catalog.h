/* catalog.h: the state folder: the finished sessions in it, and the names and disk space that unfinished ones have
 * reserved. The files are the truth; this is a cache of them. */
#pragma once

#include "base/error.h"
#include "proto/control.h"

#include <stdbool.h>
#include <uv.h>

#define SEA_STATE_UNREADABLE "unreadable"
/* After the name of a snapshot's file, until it is whole. */
#define SEA_PARTIAL_EXTENSION ".partial"

struct sea_catalog;

struct sea_disk_limits {
    uint64_t quota_bytes;                       /* for each owner who has a quota */
    uint64_t retention_age_ns, retention_bytes; /* for all owners together; 0 is no limit */
};

/* Takes the folder for this daemon alone on this machine, and completes the files that nobody records any more. */
int sea_catalog_open(uv_loop_t *loop, const char *folder, struct sea_catalog **out, struct sea_error *error);
void sea_catalog_stop(struct sea_catalog *catalog);
void sea_catalog_free(struct sea_catalog *catalog);

/* The caller may change the limits. */
struct sea_disk_limits *sea_catalog_limits(struct sea_catalog *catalog);
const char *sea_catalog_folder(const struct sea_catalog *catalog);
/* On the folder's disk, or UINT64_MAX if that is unknown. */
uint64_t sea_catalog_free_bytes(const struct sea_catalog *catalog);
char *sea_catalog_path(const struct sea_catalog *catalog, const char *name);

/* Notices files that others have added or removed. */
void sea_catalog_refresh(struct sea_catalog *catalog);
int sea_catalog_remove(struct sea_catalog *catalog, const char *name, struct sea_error *error);
/* Removes the session, and logs that with the name of the limit. */
void sea_catalog_expire(struct sea_catalog *catalog, const char *name, const char *limit);

/* A finished session's description lasts until the catalog changes. */
const Sea__Ctl__Session *sea_catalog_find(const struct sea_catalog *catalog, const char *name);
/* NULL gives the first. */
const Sea__Ctl__Session *sea_catalog_next(const struct sea_catalog *catalog, const Sea__Ctl__Session *session);
/* When the file of a session from the catalog was last written, on the wall clock. */
int64_t sea_catalog_written_at(const Sea__Ctl__Session *session);

/* Whether a finished session or a reservation has the name. */
bool sea_catalog_has_name(const struct sea_catalog *catalog, const char *name);
/* A free name: the stem, cut short if need be, and the present date and time. The caller frees it. */
char *sea_catalog_dated_name(const struct sea_catalog *catalog, const char *stem);

/* A file that is being written. Its name is taken, and its size counts against the quota and the retention. */
struct sea_reservation {
    struct sea_catalog *catalog;
    char *name, *path;
    uint32_t owner;
    bool has_quota;
    uint64_t bytes; /* the holder keeps this up to date */
    struct sea_reservation *prev, *next;
};

/* The name is valid and free, or NULL for a dated one made of `stem`. */
struct sea_reservation *sea_catalog_reserve(struct sea_catalog *catalog, const char *name, const char *stem,
                                            uint32_t owner, bool has_quota);
/* Lists the file as a finished session. Returns NULL if the file has gone. With a `seal_reason`, the file is not sealed
 * yet, and is marked as interrupted for that reason once it can be, unless it is complete. */
const Sea__Ctl__Session *sea_reservation_publish(struct sea_reservation *reservation, const char *seal_reason);
void sea_reservation_free(struct sea_reservation *reservation);
/* Whether all the owner's sessions, with `more_bytes`, would fill the owner's quota. */
bool sea_reservation_fills_quota(const struct sea_reservation *reservation, uint64_t more_bytes);
uint64_t sea_catalog_reserved_bytes(const struct sea_catalog *catalog);
