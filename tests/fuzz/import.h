/* import.h: imports an input in a scratch folder, and requires that whatever session comes of it can be read. */
#pragma once

#include "base/memory.h"
#include "formats/import/import.h"
#include "storage/read/reader.h"

#include <stdio.h>
#include <unistd.h>

static char scratch[] = "/dev/shm/seatrace-fuzz-XXXXXX"; /* where syncing costs nothing */

/* libtraceevent loses the word at which it gives up on a damaged layout, and its caller cannot free that. */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void) /* NOLINT: the runtime's name */
{
    return "leak:libtraceevent.so";
}

static void remove_scratch(void)
{
    char *command = sea_asprintf("rm -r %s", scratch);
    if (system(command) != 0)
        perror(scratch);
    free(command);
}

/* Valid until the next call. */
static const char *in_scratch(const char *name)
{
    static char path[256];
    if (!*path && (!mkdtemp(scratch) || atexit(remove_scratch) != 0))
        abort();
    snprintf(path, sizeof(path), "%s/%s", scratch, name);
    return path;
}

static inline void write_input(const char *name, const char *start, const uint8_t *data, size_t size)
{
    FILE *file = fopen(in_scratch(name), "w");
    if (!file || fputs(start, file) < 0 || fwrite(data, 1, size, file) != size || fclose(file) != 0)
        abort();
}

static bool go_on(double done)
{
    return done >= 0;
}

static void ignore(const char *warning)
{
    (void)warning;
}

static void read_back(const char *path)
{
    struct sea_error error;
    struct sea_reader *reader;
    const struct sea_batch *batch;
    int rc = sea_reader_open(path, &reader, &error);
    if (rc == 0) {
        struct sea_scan *scan = sea_scan_start(reader, SEA_ALL_TIME, ~0U);
        while ((rc = sea_scan_next(scan, &batch, &error)) > 0)
            continue;
        sea_scan_end(scan);
        sea_reader_close(reader);
    }
    if (rc < 0) {
        fprintf(stderr, "%s\n", error.text);
        abort();
    }
}

/* It is given twice, so that merging is tried too. The session is left as "out.seadb" if this returns true. */
static bool import_input(const char *name)
{
    char *input = sea_strdup(in_scratch(name)), *output = sea_strdup(in_scratch("out.seadb"));
    const struct sea_import_source sources[] = { { input }, { input, -12345, true } };
    struct sea_error error;
    sea_session_remove(output, &error);
    bool is_imported = sea_import(&(struct sea_import_job){ sources, 2, output, "fuzz", go_on, ignore }, &error) == 0;
    if (is_imported)
        read_back(output);
    free(input);
    free(output);
    return is_imported;
}

static inline void import_file(const uint8_t *data, size_t size)
{
    write_input("input", "", data, size);
    import_input("input");
}
