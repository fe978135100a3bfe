#include "storage/write/write_queue.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/os.h"
#include "storage/format/label_bits.h"
#include "storage/format/reasons.h"
#include "storage/format/schema.h"
#include "storage/write/statements.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>
#include <uv.h>

enum {
    HANDOVER_BYTES = 32 << 10,    /* waking the thread for each row would cost more than the row */
    DISK_RESERVE_BYTES = 1 << 20, /* beyond the log, which has to fit a second time in the main file */
    MEASURE_EVERY_BYTES = 64 << 10,
    LAGGING_BYTES = 1 << 20,
    CHECKPOINT_BYTES = 1000 * SEA_SMALL_PAGES, /* as SQLite's own */
    SPARE_FRAMES = 16,                         /* of the log: enough to mark the session as interrupted */
    FRAME_HEADER_BYTES = 24,
    PADDING_BYTES = 64 << 10, /* in one write */
};

/* Followed by its values and its columns, and then by the bytes that they and the columns point to. */
struct job {
    struct job *next;
    const char *sql;      /* with neither this nor a task, it commits */
    sea_write_task *task; /* whose argument is where the values would be */
    size_t bytes, count;
    bool is_between;
    struct sea_bytes *columns; /* NULL unless it is a chunk that is not packed yet */
    struct sea_value values[];
};

struct queue {
    struct job *first, *last;
};

struct sea_write_queue {
    struct queue held; /* by the feeding thread */
    size_t held_bytes, lagging_bytes;
    struct sea_packer *early_packer;

    uv_mutex_t mutex;
    uv_cond_t has_work;
    struct queue handed;
    bool is_closing;

    _Atomic size_t queued_bytes;
    _Atomic uint64_t file_bytes;
    _Atomic bool disk_is_nearly_full, has_failed;

    /* The write queue's thread alone, until it is joined. */
    uv_thread_t thread;
    char *path;
    int claim;
    sqlite3 *db;
    struct sea_map statements;
    struct sea_packer *packer;
    size_t unmeasured_bytes;
    uint32_t page_bytes;
    int log_frames; /* as of the last commit */
    struct sea_error failure;
};

static void splice_in(struct queue *onto, struct queue from)
{
    if (!from.first)
        return;
    *(onto->first ? &onto->last->next : &onto->first) = from.first;
    onto->last = from.last;
}

static void measure(struct sea_write_queue *write_queue)
{
    write_queue->unmeasured_bytes = 0;
    uint64_t file_bytes = (uint64_t)sea_select_prepared(write_queue->db, "PRAGMA page_count") * write_queue->page_bytes;
    write_queue->file_bytes = file_bytes;
    uv_fs_t request;
    uint64_t in_main_file = uv_fs_stat(NULL, &request, write_queue->path, NULL) == 0 ? request.statbuf.st_size : 0;
    uv_fs_req_cleanup(&request);
    if (uv_fs_statfs(NULL, &request, write_queue->path, NULL) == 0) {
        const uv_statfs_t *disk = request.ptr;
        uint64_t unmoved = file_bytes - SEA_MIN(file_bytes, in_main_file);
        if (disk->f_blocks && disk->f_bavail * disk->f_bsize < 2 * unmoved + DISK_RESERVE_BYTES)
            write_queue->disk_is_nearly_full = true;
    }
    uv_fs_req_cleanup(&request);
}

static bool has_bytes(const struct sea_value *value)
{
    return value->type == SEA_TEXT || value->type == SEA_BLOB;
}

/* The label bits and the data of a chunk's row. The data lasts until the packer is used again. */
struct packed {
    struct sea_value values[2];
    uint8_t labels[SEA_CHUNK_LABEL_BITS / 8];
};

static void pack(struct sea_packer *packer, const struct sea_bytes columns[SEA_COLUMN_COUNT], struct packed *out)
{
    struct sea_bytes data = sea_chunk_pack(packer, columns);
    memset(out->labels, 0, sizeof(out->labels));
    int label_bytes = sea_find_labels(columns[SEA_OPS], out->labels);
    out->values[0] = (struct sea_value){ SEA_BLOB, (uint32_t)label_bytes, .text = (const char *)out->labels };
    out->values[1] = (struct sea_value){ SEA_BLOB, (uint32_t)data.size, .text = (const char *)data.at };
}

static int execute(struct sea_write_queue *write_queue, const struct job *job)
{
    sqlite3_stmt **statement =
        sea_map_find_or_add(&write_queue->statements, &job->sql, sizeof(job->sql), sizeof(void *));
    if (!*statement && sqlite3_prepare_v2(write_queue->db, job->sql, -1, statement, NULL) != SQLITE_OK)
        return SQLITE_ERROR;
    struct packed packed;
    if (job->columns)
        pack(write_queue->packer, job->columns, &packed);
    write_queue->unmeasured_bytes += sizeof(*job) / 4;
    for (size_t i = 0; i < job->count + (job->columns ? SEA_COUNT(packed.values) : 0); i++) {
        const struct sea_value *value = i < job->count ? &job->values[i] : &packed.values[i - job->count];
        sea_bind(*statement, (int)i + 1, value);
        write_queue->unmeasured_bytes += has_bytes(value) ? value->bytes : sizeof(*value) / 4;
    }
    sqlite3_step(*statement);
    return sqlite3_reset(*statement);
}

static sqlite3_file *log_of(const struct sea_write_queue *write_queue)
{
    sqlite3_file *log = NULL;
    sqlite3_file_control(write_queue->db, "main", SQLITE_FCNTL_JOURNAL_POINTER, &log);
    return log;
}

/* Takes the place of SQLite's automatic checkpoints, to learn how long the log is. */
static int on_committed(void *context, sqlite3 *db, const char *name, int frames)
{
    struct sea_write_queue *write_queue = context;
    if ((uint32_t)frames >= CHECKPOINT_BYTES / write_queue->page_bytes)
        sqlite3_wal_checkpoint_v2(db, name, SQLITE_CHECKPOINT_PASSIVE, NULL, NULL);
    write_queue->log_frames = frames;
    return SQLITE_OK;
}

/* Commits only if the log's file then has room to spare. So the reason of a later failure can be written, even when the
 * disk has no block left or the file may grow no more. */
static int commit(struct sea_write_queue *write_queue)
{
    static uint8_t zeros[PADDING_BYTES]; /* not const, so that they take no room in the program's file */
    const sqlite3_int64 frame_bytes = write_queue->page_bytes + FRAME_HEADER_BYTES;
    int frames = 0, rc = sqlite3_db_cacheflush(write_queue->db);
    sqlite3_db_status(write_queue->db, SQLITE_DBSTATUS_CACHE_WRITE, &frames, &(int){ 0 }, true);
    sqlite3_int64 bytes = 0, wanted = (write_queue->log_frames + frames + SPARE_FRAMES) * frame_bytes;
    sqlite3_file *log = log_of(write_queue);
    if (rc == SQLITE_OK)
        rc = log->pMethods->xFileSize(log, &bytes);
    /* A log that has started again from its beginning is shorter than counted, and has the room already. */
    wanted = SEA_MIN(wanted, bytes + SPARE_FRAMES * frame_bytes);
    for (; rc == SQLITE_OK && bytes < wanted; bytes += PADDING_BYTES)
        rc = log->pMethods->xWrite(log, zeros, (int)SEA_MIN(wanted - bytes, PADDING_BYTES), bytes);
    return rc == SQLITE_OK ? sea_run_prepared(write_queue->db, "COMMIT", 0, 0) : rc;
}

static void fail(struct sea_write_queue *write_queue, int rc)
{
    sqlite3 *db = write_queue->db;
    int system_code = 0;
    if ((rc & 0xff) == SQLITE_IOERR && !(system_code = sqlite3_system_errno(db)))
        log_of(write_queue)->pMethods->xFileControl(log_of(write_queue), SQLITE_FCNTL_LAST_ERRNO, &system_code);
    int cause = sea_errno_of(system_code);
    sea_error_set(&write_queue->failure, "cannot write the session: %s",
                  rc == SQLITE_FULL || cause == ENOSPC ? SEA_STOPPED_BY_FULL_DISK
                  : cause == EFBIG                     ? "it reached the limit on a file's size (ulimit -f)"
                  : cause                              ? strerror(cause)
                  : sqlite3_errcode(db) == rc          ? sqlite3_errmsg(db)
                                                       : sqlite3_errstr(rc));
    sqlite3_exec(db, "ROLLBACK", NULL, NULL, NULL);
    write_queue->has_failed = true;
}

static void perform(struct sea_write_queue *write_queue, struct job *job)
{
    int rc = sqlite3_get_autocommit(write_queue->db) ? sea_run_prepared(write_queue->db, "BEGIN", 0, 0) : SQLITE_OK;
    if (rc == SQLITE_OK && job->task)
        rc = job->task(write_queue->db, job->values);
    else if (rc == SQLITE_OK)
        rc = job->sql ? execute(write_queue, job) : commit(write_queue);
    if (rc != SQLITE_OK)
        fail(write_queue, rc);
    else if ((!job->sql && !job->task) || write_queue->unmeasured_bytes >= MEASURE_EVERY_BYTES)
        measure(write_queue);
}

static void work(void *argument)
{
    struct sea_write_queue *write_queue = argument;
    for (;;) {
        uv_mutex_lock(&write_queue->mutex);
        while (!write_queue->handed.first && !write_queue->is_closing)
            uv_cond_wait(&write_queue->has_work, &write_queue->mutex);
        struct job *job = write_queue->handed.first;
        write_queue->handed = (struct queue){ 0 };
        uv_mutex_unlock(&write_queue->mutex);
        if (!job)
            return;
        for (struct job *next; job; job = next) {
            next = job->next;
            if (job->is_between)
                job->task(write_queue->db, job->values);
            else if (!write_queue->has_failed)
                perform(write_queue, job);
            write_queue->queued_bytes -= job->bytes;
            free(job);
        }
    }
}

static void hand_over(struct sea_write_queue *write_queue, bool is_closing)
{
    uv_mutex_lock(&write_queue->mutex);
    splice_in(&write_queue->handed, write_queue->held);
    write_queue->is_closing = is_closing;
    uv_mutex_unlock(&write_queue->mutex);
    uv_cond_signal(&write_queue->has_work);
    write_queue->held = (struct queue){ 0 };
    write_queue->held_bytes = 0;
}

static void enqueue(struct sea_write_queue *write_queue, struct job *job, bool is_urgent)
{
    splice_in(&write_queue->held, (struct queue){ job, job });
    write_queue->queued_bytes += job->bytes;
    write_queue->held_bytes += job->bytes;
    if (is_urgent || write_queue->held_bytes >= HANDOVER_BYTES)
        hand_over(write_queue, false);
}

static void call(struct sea_write_queue *write_queue, sea_write_task *task, const void *argument, size_t bytes,
                 bool is_between)
{
    struct job *job = sea_realloc(NULL, sizeof(*job) + bytes);
    *job = (struct job){ .task = task, .bytes = sizeof(*job) + bytes, .is_between = is_between };
    if (bytes)
        memcpy(job->values, argument, bytes);
    enqueue(write_queue, job, is_between);
}

void sea_write_queue_call(struct sea_write_queue *write_queue, sea_write_task *task, const void *argument, size_t bytes)
{
    call(write_queue, task, argument, bytes, false);
}

void sea_write_queue_call_between(struct sea_write_queue *write_queue, sea_write_task *task, const void *argument,
                                  size_t bytes)
{
    call(write_queue, task, argument, bytes, true);
}

static size_t job_bytes(const struct sea_value *values, size_t count, const struct sea_bytes columns[SEA_COLUMN_COUNT])
{
    size_t bytes = sizeof(struct job) + count * sizeof(*values);
    for (size_t i = 0; i < count; i++)
        bytes += has_bytes(&values[i]) ? values[i].bytes : 0;
    for (size_t i = 0; columns && i < SEA_COLUMN_COUNT; i++)
        bytes += sizeof(*columns) + columns[i].size;
    return bytes;
}

static struct job *new_job(const char *sql, const struct sea_value *values, size_t count,
                           const struct sea_bytes columns[SEA_COLUMN_COUNT])
{
    size_t bytes = job_bytes(values, count, columns);
    struct job *job = sea_realloc(NULL, bytes);
    *job = (struct job){ .sql = sql, .bytes = bytes, .count = count };
    char *copy = (char *)(job->values + count);
    if (columns) {
        job->columns = (struct sea_bytes *)copy;
        copy += SEA_COLUMN_COUNT * sizeof(*columns);
    }
    for (size_t i = 0; i < count; i++) {
        job->values[i] = values[i];
        if (has_bytes(&values[i])) {
            job->values[i].text = memcpy(copy, values[i].text, values[i].bytes);
            copy += values[i].bytes;
        }
    }
    for (size_t i = 0; columns && i < SEA_COLUMN_COUNT; i++) {
        job->columns[i] = (struct sea_bytes){ columns[i].size ? memcpy(copy, columns[i].at, columns[i].size) : NULL,
                                              columns[i].size };
        copy += columns[i].size;
    }
    return job;
}

/* A chunk's job with its row ready. It still counts as its raw size, so a session's pace does not depend on who packs.
 */
static struct job *new_packed_job(struct sea_write_queue *write_queue, const char *sql, const struct sea_value *values,
                                  size_t count, const struct sea_bytes columns[SEA_COLUMN_COUNT])
{
    struct packed packed;
    pack(write_queue->early_packer, columns, &packed);
    struct sea_value *row = NULL;
    memcpy(arraddnptr(row, count), values, count * sizeof(*values));
    memcpy(arraddnptr(row, SEA_COUNT(packed.values)), packed.values, sizeof(packed.values));
    struct job *job = new_job(sql, row, arrlenu(row), NULL);
    job->bytes = job_bytes(values, count, columns);
    arrfree(row);
    return job;
}

void sea_write_queue_put_chunk(struct sea_write_queue *write_queue, const char *sql, const struct sea_value *values,
                               size_t count, const struct sea_bytes columns[SEA_COLUMN_COUNT])
{
    /* While the thread waits for the disk, raw columns would be most of the daemon's memory. */
    bool packs = columns && write_queue->queued_bytes > write_queue->lagging_bytes;
    enqueue(write_queue,
            packs ? new_packed_job(write_queue, sql, values, count, columns) : new_job(sql, values, count, columns),
            !sql);
}

void sea_write_queue_allow_lag(struct sea_write_queue *write_queue, size_t bytes)
{
    write_queue->lagging_bytes = bytes;
}

void sea_write_queue_put(struct sea_write_queue *write_queue, const char *sql, const struct sea_value *values,
                         size_t count)
{
    sea_write_queue_put_chunk(write_queue, sql, values, count, NULL);
}

void sea_write_queue_commit(struct sea_write_queue *write_queue)
{
    sea_write_queue_put(write_queue, NULL, NULL, 0);
}

struct sea_write_queue_status sea_write_queue_status(struct sea_write_queue *write_queue)
{
    return (struct sea_write_queue_status){ write_queue->queued_bytes, write_queue->file_bytes,
                                            write_queue->disk_is_nearly_full, write_queue->has_failed };
}

static void release(struct sea_write_queue *write_queue)
{
    sqlite3_close(write_queue->db);
    if (write_queue->claim >= 0)
        close(write_queue->claim);
    uv_mutex_destroy(&write_queue->mutex);
    uv_cond_destroy(&write_queue->has_work);
    sea_packer_free(write_queue->packer);
    sea_packer_free(write_queue->early_packer);
    free(write_queue->path);
    free(write_queue);
}

int sea_write_queue_create(const char *path, enum sea_page_size page_bytes, struct sea_write_queue **out,
                           struct sea_error *error)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return sea_fail(error, "cannot create %s: %s", path, strerror(errno));
    close(fd);

    struct sea_write_queue *write_queue = SEA_NEW(struct sea_write_queue);
    write_queue->path = sea_strdup(path);
    write_queue->page_bytes = page_bytes;
    write_queue->claim = sea_lock_path(path); /* tells readers a live recording from an interrupted one */
    write_queue->packer = sea_packer_new();
    write_queue->lagging_bytes = LAGGING_BYTES;
    write_queue->early_packer = sea_packer_new();
    uv_mutex_init(&write_queue->mutex);
    uv_cond_init(&write_queue->has_work);
    int rc = sqlite3_open_v2(path, &write_queue->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) == SQLITE_OK
                 ? sea_schema_create(write_queue->db, page_bytes, error)
                 : sea_fail(error, "%s", sqlite3_errmsg(write_queue->db));
    if (rc == 0)
        sqlite3_wal_hook(write_queue->db, on_committed, write_queue);
    if (rc == 0 && (rc = uv_thread_create(&write_queue->thread, work, write_queue)) < 0)
        sea_error_set(error, "%s", uv_strerror(rc));
    if (rc == 0) {
        *out = write_queue;
        return 0;
    }
    release(write_queue);
    sea_session_remove(path, &(struct sea_error){ 0 });
    return sea_fail(error, "cannot create %s: %s", path, error->text);
}

int sea_write_queue_close(struct sea_write_queue *write_queue, struct sea_error *error)
{
    hand_over(write_queue, true);
    uv_thread_join(&write_queue->thread);
    sea_finalize_statements(write_queue->db);
    sea_map_clear(&write_queue->statements);

    int rc = sea_schema_seal(write_queue->db, write_queue->failure.text, error);
    if (write_queue->has_failed)
        rc = sea_fail(error, "%s", write_queue->failure.text);
    release(write_queue);
    return rc;
}
