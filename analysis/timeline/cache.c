/* A finished session's summaries, kept in a file from one run to the next. The file is a series of zstd frames, each
 * with a checksum and after its size, so whatever is cut off or damaged is only made again. */
#include "analysis/timeline/index_private.h"

#include "base/os.h"

#include <inttypes.h>
#include <uv.h>
#include <zstd.h>

enum {
    LAYOUT = 1, /* changes with the marks or their packing */
    FRAME_BYTES = 256 << 10,
    MAX_FRAME_BYTES = 64 << 20,
};

/* The bytes of its levels follow. */
struct record {
    int64_t first_id, end_id;
    uint64_t labels[SEA_LABEL_FILTER_WORDS];
    struct sea_window flow_origins;
    struct {
        uint32_t size;
        int32_t shift; /* -1 for a level that is not there */
    } levels[SEA_LEVEL_COUNT];
};

static int status_of(const char *path, uv_stat_t *status)
{
    uv_fs_t request;
    int rc = uv_fs_stat(NULL, &request, path, NULL);
    *status = request.statbuf;
    uv_fs_req_cleanup(&request);
    return rc;
}

static void take_frame(struct sea_timeline_index *timeline, const uint8_t *at, const uint8_t *end)
{
    for (struct record record; (size_t)(end - at) >= sizeof(record);) {
        memcpy(&record, at, sizeof(record));
        at += sizeof(record);
        struct sea_level levels[SEA_LEVEL_COUNT] = { 0 };
        for (size_t i = 0; i < SEA_LEVEL_COUNT; at += record.levels[i++].size) {
            if (record.levels[i].size > (size_t)(end - at))
                return;
            if (record.levels[i].shift >= 0)
                levels[i] = (struct sea_level){ (uint8_t *)at, record.levels[i].size, record.levels[i].shift };
        }
        struct sea_block *block = sea_block_of(timeline, record.first_id);
        if (!block || block->is_known || block->first_id != record.first_id || block->end_id != record.end_id)
            continue;
        memcpy(block->labels, record.labels, sizeof(block->labels));
        block->flow_origins = record.flow_origins;
        sea_block_restore(timeline, block, levels);
    }
}

static void load(struct sea_timeline_index *timeline, FILE *file)
{
    uint8_t *packed = NULL, *plain = NULL;
    for (uint32_t size; fread(&size, sizeof(size), 1, file) == 1 && size && size <= MAX_FRAME_BYTES;) {
        packed = sea_realloc(packed, size);
        unsigned long long bytes = fread(packed, size, 1, file) == 1 ? ZSTD_getFrameContentSize(packed, size) : 0;
        if (!bytes || bytes > MAX_FRAME_BYTES)
            break;
        plain = sea_realloc(plain, bytes);
        if (ZSTD_decompress(plain, bytes, packed, size) == bytes)
            take_frame(timeline, plain, plain + bytes);
    }
    free(packed);
    free(plain);
}

void sea_timeline_use_cache(struct sea_timeline_index *timeline, const char *folder, uint64_t budget_bytes)
{
    const struct sea_summary *summary = sea_reader_summary(timeline->reader);
    struct sea_timeline_cache *cache = &timeline->cache;
    uv_stat_t status;
    if (cache->folder || status_of(summary->path, &status) < 0)
        return;
    cache->folder = sea_strdup(folder);
    cache->budget_bytes = budget_bytes;
    cache->path = sea_asprintf("%s/%" PRIx64 "-%" PRIx64 "-%lx.%lx-" SEA_VERSION "-%d", folder, summary->start_ts,
                               status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec, LAYOUT);
    FILE *file = fopen(cache->path, "rb");
    if (file) {
        load(timeline, file);
        fclose(file);
        uv_fs_t request;
        double now = (double)sea_wall_ns() / 1e9;
        uv_fs_utime(NULL, &request, cache->path, now, now, NULL); /* the file that was used longest ago goes first */
        uv_fs_req_cleanup(&request);
    }
    sea_timeline_list_unprepared(timeline);
    if (file && !arrlen(timeline->unprepared))
        return;
    SEA_EACH_BLOCK(block, timeline)
    arrput(cache->unsaved, block->first_id);
}

struct cached_file {
    char *path;
    uint64_t bytes;
    double used_at;
};

static int latest_first(const void *first, const void *second)
{
    const struct cached_file *a = first, *b = second;
    return (a->used_at < b->used_at) - (a->used_at > b->used_at);
}

static void keep_to_budget(const struct sea_timeline_cache *cache)
{
    struct cached_file *files = NULL;
    uv_fs_t listing;
    uv_dirent_t entry;
    uv_stat_t status;
    for (int rc = uv_fs_scandir(NULL, &listing, cache->folder, 0, NULL);
         rc >= 0 && uv_fs_scandir_next(&listing, &entry) == 0;) {
        char *path = sea_asprintf("%s/%s", cache->folder, entry.name);
        if (status_of(path, &status) == 0)
            arrput(files,
                   ((struct cached_file){ path, status.st_size,
                                          (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9 }));
        else
            free(path);
    }
    uv_fs_req_cleanup(&listing);
    if (files)
        qsort(files, arrlenu(files), sizeof(*files), latest_first);
    uint64_t bytes = 0;
    SEA_EACH(file, files) {
        if ((bytes += file->bytes) > cache->budget_bytes)
            remove(file->path);
        free(file->path);
    }
    arrfree(files);
}

static void append_block(char **plain, const struct sea_block *block)
{
    struct record record = { block->first_id, block->end_id, .flow_origins = block->flow_origins };
    memcpy(record.labels, block->labels, sizeof(record.labels));
    for (size_t i = 0; i < SEA_LEVEL_COUNT; i++) {
        bool is_kept = i != SEA_FINE_LEVEL && block->levels[i].bytes;
        record.levels[i].size = is_kept ? block->levels[i].size : 0;
        record.levels[i].shift = is_kept ? block->levels[i].shift : -1;
    }
    sea_append(plain, &record, sizeof(record));
    for (size_t i = 0; i < SEA_LEVEL_COUNT; i++)
        sea_append(plain, block->levels[i].bytes, record.levels[i].size);
}

static bool write_frame(struct sea_timeline_index *timeline)
{
    struct sea_timeline_cache *cache = &timeline->cache;
    char *plain = NULL;
    while (arrlen(cache->unsaved) && arrlen(plain) < FRAME_BYTES) {
        const struct sea_block *block = sea_block_of(timeline, arrpop(cache->unsaved));
        if (block && sea_block_has_summary(block) && !block->is_damaged)
            append_block(&plain, block);
    }
    if (!plain)
        return true;
    size_t room = ZSTD_compressBound(arrlenu(plain));
    char *packed = sea_realloc(NULL, room);
    ZSTD_CCtx *compressor = ZSTD_createCCtx();
    size_t size = 0;
    if (compressor) {
        ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, 1);
        ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, 1);
        size = ZSTD_compress2(compressor, packed, room, plain, arrlenu(plain));
    }
    bool is_written = size && !ZSTD_isError(size) &&
                      fwrite(&(uint32_t){ (uint32_t)size }, sizeof(uint32_t), 1, cache->file) == 1 &&
                      fwrite(packed, size, 1, cache->file) == 1;
    ZSTD_freeCCtx(compressor);
    free(packed);
    arrfree(plain);
    return is_written;
}

/* A cache that cannot be written costs only time, so nothing here is an error. */
void sea_timeline_save(struct sea_timeline_index *timeline, int64_t deadline)
{
    struct sea_timeline_cache *cache = &timeline->cache;
    if (!arrlen(cache->unsaved))
        return;
    if (!cache->file && sea_make_folders(cache->folder, 0700, &(struct sea_error){ 0 }) == 0)
        cache->file = fopen(cache->path, "wb");
    bool is_going_well = cache->file;
    do
        is_going_well = is_going_well && write_frame(timeline);
    while (is_going_well && arrlen(cache->unsaved) && sea_now_ns() < deadline);
    if (!is_going_well || !arrlen(cache->unsaved))
        sea_timeline_stop_saving(cache);
}

void sea_timeline_stop_saving(struct sea_timeline_cache *cache)
{
    if (cache->file) {
        fclose(cache->file);
        keep_to_budget(cache);
    }
    cache->file = NULL;
    arrfree(cache->unsaved);
}
