/* Stage two: calls from all of a process's threads, in the order in which they were made. */
#include "daemon/producers/ingest/private.h"

/* Past this, waiting for a slow ring costs more than a misplaced id would. */
enum { MAX_DEFERRED_BYTES = 32 << 20 };

struct sea_deferred {
    int64_t made_at;
    uint64_t number;
    struct kept_call {
        sea_handler *handler;
        struct sea_call call;
        uint64_t data[];
    } * kept;
};

static size_t size_of(const struct sea_call *call)
{
    return sizeof(struct kept_call) + call->record.data_bytes;
}

void sea_ingest_defer(struct sea_ingest *ingest, const struct sea_call *call, sea_handler *handler)
{
    if (ingest->is_settling) {
        struct sea_call copy = *call;
        copy.subject.id = sea_writer_keep_task(ingest->writer, call->subject.id);
        handler(ingest, &copy);
        return;
    }
    struct kept_call *kept = sea_realloc(NULL, size_of(call));
    kept->handler = handler;
    kept->call = *call;
    kept->call.subject.id = sea_writer_keep_task(ingest->writer, call->subject.id);
    if (call->record.data)
        kept->call.record.data = memcpy(kept->data, call->record.data, call->record.data_bytes);
    arrput(ingest->deferred, ((struct sea_deferred){ call->made_at, ingest->deferred_count++, kept }));
    ingest->deferred_bytes += size_of(call);
}

static int compare(const void *first, const void *second)
{
    const struct sea_deferred *a = first, *b = second;
    if (a->made_at != b->made_at)
        return a->made_at < b->made_at ? -1 : 1;
    return a->number < b->number ? -1 : 1;
}

void sea_ingest_settle(struct sea_ingest *ingest, int64_t ts)
{
    ts = ingest->deferred_bytes > MAX_DEFERRED_BYTES ? INT64_MAX : SEA_MIN(ts, ingest->held_back_at);
    ingest->held_back_at = INT64_MAX;
    if (!ingest->deferred)
        return;
    struct sea_deferred *due = NULL, *later = NULL;
    SEA_EACH(each, ingest->deferred)
        arrput(*(each->made_at < ts ? &due : &later), *each);
    arrfree(ingest->deferred);
    ingest->deferred = later;
    if (due)
        qsort(due, arrlenu(due), sizeof(*due), compare);

    ingest->is_settling = true;
    SEA_EACH(each, due) {
        ingest->deferred_bytes -= size_of(&each->kept->call);
        each->kept->handler(ingest, &each->kept->call);
        free(each->kept);
    }
    ingest->is_settling = false;
    arrfree(due);
}
