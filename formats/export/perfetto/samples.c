/* Samples of CPU time as Perfetto's perf samples. They have a sequence of their own, whose interned data lasts. */
#include "formats/export/perfetto/private.h"

#include "storage/read/stacks.h"

enum {
    PACKET_PERF_SAMPLE = 66,
    SAMPLE_PID = 2,
    SAMPLE_TID = 3,
    SAMPLE_CALLSTACK = 4,
    SAMPLE_CPU_MODE = 5,
    MODE_USER = 2
};
enum { INTERNED_FUNCTION = 5, INTERNED_FRAME = 6, INTERNED_CALLSTACK = 7, INTERNED_PATH = 17, INTERNED_MAPPING = 19 };
enum { MAPPING_PATH = 7, FRAME_FUNCTION = 2, FRAME_MAPPING = 3, CALLSTACK_FRAME = 2 };

struct pass {
    struct sea_perfetto *trace;
    struct sea_map modules, symbols, stacks; /* to their iids */
    uint32_t *frames;
};

/* Returns whether it is new. */
static bool take_iid(struct sea_map *map, const void *key, size_t bytes, uint32_t *iid)
{
    size_t count = sea_map_count(map);
    uint32_t *known = sea_map_find_or_add(map, key, bytes, sizeof(*known));
    *iid = *known = *known ? *known : (uint32_t)count + 1;
    return *iid > count;
}

static uint32_t intern_module(struct pass *pass, const char *path)
{
    char **out = &pass->trace->out;
    uint32_t iid;
    if (!take_iid(&pass->modules, path, strlen(path) + 1, &iid))
        return iid;
    sea_pb_close(out, sea_perfetto_open_entry(out, INTERNED_PATH, iid, path + (*path == '/'))); /* Perfetto adds one */
    size_t mapping = sea_pb_open(out, INTERNED_MAPPING);
    sea_pb_int(out, ENTRY_IID, iid);
    sea_pb_int(out, MAPPING_PATH, iid);
    sea_pb_close(out, mapping);
    return iid;
}

static uint32_t intern_frame(struct pass *pass, uint32_t id)
{
    char **out = &pass->trace->out;
    uint32_t iid;
    if (!take_iid(&pass->symbols, &id, sizeof(id), &iid))
        return iid;
    const struct sea_symbol_info *symbol = sea_reader_symbol(pass->trace->job->reader, id);
    uint32_t module = intern_module(pass, sea_or_empty(symbol->module));
    sea_pb_close(out, sea_perfetto_open_entry(out, INTERNED_FUNCTION, iid, symbol->name));
    size_t frame = sea_pb_open(out, INTERNED_FRAME);
    sea_pb_int(out, ENTRY_IID, iid);
    sea_pb_int(out, FRAME_FUNCTION, iid);
    sea_pb_int(out, FRAME_MAPPING, module);
    sea_pb_close(out, frame);
    return iid;
}

/* Within a packet. */
static uint32_t intern_stack(struct pass *pass, uint32_t id)
{
    char **out = &pass->trace->out;
    uint32_t iid;
    if (!take_iid(&pass->stacks, &id, sizeof(id), &iid))
        return iid;
    if (iid == 1)
        sea_pb_int(out, PACKET_SEQUENCE_FLAGS, STATE_CLEARED);
    size_t data = sea_pb_open(out, PACKET_INTERNED_DATA);
    sea_reader_frames(pass->trace->job->reader, id, &pass->frames);
    SEA_EACH(frame, pass->frames)
        *frame = intern_frame(pass, *frame);
    size_t callstack = sea_pb_open(out, INTERNED_CALLSTACK);
    sea_pb_int(out, ENTRY_IID, iid);
    while (arrlen(pass->frames))
        sea_pb_int(out, CALLSTACK_FRAME, arrpop(pass->frames));
    sea_pb_close(out, callstack);
    sea_pb_close(out, data);
    return iid;
}

static void put_sample(void *context, const struct sea_event *sample)
{
    struct pass *pass = context;
    struct sea_perfetto *trace = pass->trace;
    char **out = &trace->out;
    size_t packet = sea_perfetto_packet(trace, SEA_SAMPLE_SEQUENCE);
    uint32_t callstack = intern_stack(pass, sample->stack);
    const struct sea_track_info *track = sea_reader_track(trace->job->reader, sample->track);
    sea_pb_int(out, PACKET_TIMESTAMP, sample->ts + trace->shift);
    size_t body = sea_pb_open(out, PACKET_PERF_SAMPLE);
    sea_pb_int(out, SAMPLE_PID, sea_shown_pid(track));
    sea_pb_int(out, SAMPLE_TID, sea_shown_tid(track));
    sea_pb_int(out, SAMPLE_CALLSTACK, callstack);
    sea_pb_int(out, SAMPLE_CPU_MODE, MODE_USER);
    sea_pb_close(out, body);
    sea_pb_close(out, packet);
}

int sea_perfetto_samples(struct sea_perfetto *trace, struct sea_error *error)
{
    struct pass pass = { trace };
    int rc = sea_export_each_sample(trace->job, put_sample, &pass, error);
    sea_map_clear(&pass.modules);
    sea_map_clear(&pass.symbols);
    sea_map_clear(&pass.stacks);
    arrfree(pass.frames);
    return rc;
}
