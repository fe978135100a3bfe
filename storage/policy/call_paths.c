#include "storage/policy/call_paths.h"

#include "base/map.h"

enum { MAX_BYTES = 32 << 20, PATH_BYTES = sizeof(struct sea_call_path) + 128, CACHE_BITS = 12 };

struct key {
    const struct sea_call_path *parent;
    uint64_t label;
};

struct sea_paths {
    struct sea_writer *writer;
    struct sea_map all;
    struct sea_call_path *changed;
    int64_t last_id;
    size_t bytes;
    struct sea_call_path *cache[1 << CACHE_BITS];
};

struct sea_paths *sea_paths_new(struct sea_writer *writer)
{
    struct sea_paths *paths = SEA_NEW(struct sea_paths);
    paths->writer = writer;
    sea_write_queue_put(
        sea_writer_queue(writer),
        "CREATE TABLE call_path(id INTEGER PRIMARY KEY, parent_id INTEGER, upid INTEGER, label INTEGER,"
        " depth INTEGER, count INTEGER, total_ns INTEGER, self_ns INTEGER, min_ns INTEGER, max_ns INTEGER,"
        " incomplete INTEGER, durations BLOB)",
        NULL, 0);
    return paths;
}

struct sea_call_path *sea_paths_add_root(uint32_t upid)
{
    struct sea_call_path *root = SEA_NEW(struct sea_call_path);
    root->upid = upid;
    return root;
}

static void mark_changed(struct sea_paths *paths, struct sea_call_path *path)
{
    if (path->is_changed)
        return;
    path->is_changed = true;
    path->next_changed = paths->changed;
    paths->changed = path;
}

static struct sea_call_path *find_or_add(struct sea_paths *paths, struct sea_call_path *parent, uint32_t label)
{
    struct key key = { parent, label };
    struct sea_call_path *path = sea_map_find(&paths->all, &key, sizeof(key));
    if (path || paths->bytes >= MAX_BYTES)
        return path;
    path = sea_map_add(&paths->all, &key, sizeof(key), sizeof(*path));
    *path = (struct sea_call_path){ .parent = parent,
                                    .sibling = parent->first_child,
                                    .label = label,
                                    .upid = parent->upid,
                                    .depth = parent->id ? parent->depth + 1 : 0,
                                    .id = ++paths->last_id,
                                    .min_ns = UINT64_MAX };
    parent->first_child = path;
    paths->bytes += PATH_BYTES;
    mark_changed(paths, path);
    return path;
}

struct sea_call_path *sea_paths_enter(struct sea_paths *paths, struct sea_call_path *parent, uint32_t label)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    struct sea_call_path **cached =
        &paths->cache[((uintptr_t)parent + ((uint64_t)label << 32)) * golden_ratio >> (64 - CACHE_BITS)];
    if (!*cached || (*cached)->parent != parent || (*cached)->label != label)
        *cached = find_or_add(paths, parent, label);
    return *cached;
}

void sea_paths_add(struct sea_paths *paths, struct sea_call_path *path, uint64_t ns, uint64_t self_ns,
                   bool is_incomplete)
{
    mark_changed(paths, path);
    path->count++;
    path->total_ns += ns;
    path->self_ns += self_ns;
    if (is_incomplete) {
        path->incomplete++;
        return;
    }
    path->min_ns = SEA_MIN(path->min_ns, ns);
    path->max_ns = SEA_MAX(path->max_ns, ns);
    paths->bytes += sea_durations_add(&path->durations, ns);
}

void sea_paths_refuse(struct sea_paths *paths, struct sea_call_path *root)
{
    mark_changed(paths, root);
    root->refused++;
}

static void write_row(struct sea_writer *writer, const struct sea_call_path *path)
{
    struct sea_bytes durations = sea_durations_encode(&path->durations);
    struct sea_value blob = { SEA_BLOB, (uint32_t)durations.size, .text = (const char *)durations.at };
    bool is_timed = path->count > path->incomplete;
    SEA_QUEUE_SQL(sea_writer_queue(writer),
                  "INSERT OR REPLACE INTO call_path VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", sea_int(path->id),
                  sea_int_or_null(path->parent->id), sea_int(path->upid), sea_int(path->label), sea_int(path->depth),
                  sea_int((int64_t)path->count), sea_int((int64_t)path->total_ns), sea_int((int64_t)path->self_ns),
                  is_timed ? sea_int((int64_t)path->min_ns) : sea_text(NULL),
                  is_timed ? sea_int((int64_t)path->max_ns) : sea_text(NULL), sea_int((int64_t)path->incomplete), blob);
    free((void *)durations.at);
}

void sea_paths_commit(struct sea_paths *paths)
{
    for (struct sea_call_path *path = paths->changed; path; path = path->next_changed) {
        if (path->parent)
            write_row(paths->writer, path);
        else
            sea_writer_add_diagnostic(paths->writer, path->upid, "too_many_paths", path->refused);
        path->refused = 0;
        path->is_changed = false;
    }
    paths->changed = NULL;
}

void sea_paths_forget(struct sea_paths *paths, struct sea_call_path *root)
{
    if (!root)
        return;
    memset(paths->cache, 0, sizeof(paths->cache));
    /* Without recursion, as a path may be as long as a program's own. */
    for (struct sea_call_path *path = root; root->first_child;) {
        while (path->first_child)
            path = path->first_child;
        struct sea_call_path *parent = path->parent;
        parent->first_child = path->sibling;
        paths->bytes -= PATH_BYTES + path->durations.size * sizeof(*path->durations.counts);
        free(path->durations.counts);
        sea_map_remove(&paths->all, path);
        path = parent;
    }
    free(root);
}
