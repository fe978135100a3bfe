#include "client/collector/core/spelling.h"

#include "client/collector/core/dictionary.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* A sync record and the record after it must fit in one block, which bounds the last. */
enum { PASSING_NAMES = 256, PASSING_BYTES = 64 << 10, OPEN_BYTES = 3584 };

struct sea_spelling {
    uint32_t open_bytes;
    char open[OPEN_BYTES]; /* struct sea_open_name, outermost first */

    /* Two circular buffers. A signal handler may add to them at any point, so each takes its room in one step. */
    _Atomic uint32_t count, position;
    struct passing {
        uint32_t name, position;
    } names[PASSING_NAMES];
    char texts[PASSING_BYTES + SEA_MAX_TEXT_BYTES]; /* a text runs on past the end */
};

static struct sea_spelling *spelling_of(struct sea_thread *thread)
{
    if (!thread->spelling) {
        struct sea_critical_section section;
        sea_lock(&section);
        thread->spelling = sea_allocate(sizeof(*thread->spelling));
        sea_unlock(&section);
    }
    return thread->spelling;
}

uint32_t sea_passing_id(const char *text, size_t length)
{
    return (uint32_t)XXH3_64bits(text, length) | 1U << 31;
}

bool sea_keep_passing_name(uint32_t name, const char *text, size_t length)
{
    struct sea_spelling *spelling = spelling_of(sea_tls.owned);
    if (!spelling)
        return false;
    uint32_t position = atomic_fetch_add_explicit(&spelling->position, (uint32_t)length + 1, memory_order_relaxed);
    char *copy = memcpy(&spelling->texts[position % PASSING_BYTES], text, length);
    copy[length] = '\0';
    struct passing *passing = &spelling->names[spelling->count++ % PASSING_NAMES];
    passing->name = 0;
    atomic_signal_fence(memory_order_seq_cst);
    passing->position = position;
    atomic_signal_fence(memory_order_seq_cst);
    passing->name = name;
    return true;
}

static const char *recent_text(const struct sea_spelling *spelling, uint32_t name, uint32_t names, uint32_t bytes)
{
    for (uint32_t age = 1, count = spelling->count; age <= names; age++) {
        const struct passing *passing = &spelling->names[(count - age) % PASSING_NAMES];
        if (passing->name == name && spelling->position - passing->position < bytes)
            return &spelling->texts[passing->position % PASSING_BYTES];
    }
    return NULL;
}

static const char *passing_text(const struct sea_thread *thread, uint32_t name)
{
    const struct sea_spelling *spelling = thread ? thread->spelling : NULL;
    if (!spelling)
        return NULL;
    /* The margin is for what signal handlers add while the caller has the text. */
    const char *text = recent_text(spelling, name, PASSING_NAMES, PASSING_BYTES / 2);
    return text ? text : sea_find_open_name(spelling->open, spelling->open_bytes, name);
}

void sea_renew_passing_name(uint32_t name, const char *text)
{
    if (!recent_text(sea_tls.owned->spelling, name, PASSING_NAMES / 2, PASSING_BYTES / 4))
        sea_keep_passing_name(name, text, strlen(text));
}

const char *sea_text_of(uint32_t name)
{
    if (sea_is_passing(name))
        return passing_text(sea_tls.owned, name);
    const struct sea_entry *entry = sea_entry_at(name);
    return entry && entry->definition.kind == SEA_DEFINE_STRING ? entry->bytes : NULL;
}

/* Ends do not touch the names, so those of tasks that have ended may follow. */
static uint32_t bytes_still_open(const struct sea_thread *thread)
{
    const struct sea_spelling *spelling = thread->spelling;
    uint32_t bytes = 0;
    while (spelling && bytes < spelling->open_bytes) {
        const struct sea_open_name *open = (const struct sea_open_name *)&spelling->open[bytes];
        if (open->depth >= thread->depth || sea_label_name(thread->stack[open->depth]) != open->name)
            break;
        bytes += (uint32_t)sizeof(*open) + open->bytes;
    }
    return bytes;
}

void sea_keep_open_name(struct sea_thread *thread, uint64_t label)
{
    const char *text = sea_text_of(sea_label_name(label));
    struct sea_spelling *spelling = text && thread->depth < SEA_SHADOW_DEPTH ? spelling_of(thread) : NULL;
    if (!spelling)
        return;
    size_t length = strlen(text), start = spelling->open_bytes = bytes_still_open(thread);
    const struct sea_open_name open = { sea_label_name(label), (uint16_t)thread->depth,
                                        (uint16_t)((length + 4) & ~3U) };
    if (start + sizeof(open) + open.bytes > OPEN_BYTES)
        return;
    char *copy = memmove(&spelling->open[start + sizeof(open)], text, length);
    memset(copy + length, 0, open.bytes - length);
    memcpy(&spelling->open[start], &open, sizeof(open));
    atomic_signal_fence(memory_order_seq_cst);
    spelling->open_bytes += (uint32_t)sizeof(open) + open.bytes;
    sea_share_open_names(thread);
}

void sea_share_open_names(struct sea_thread *thread)
{
    struct sea_context *context = &thread->slot->context;
    size_t bytes = thread->spelling ? thread->spelling->open_bytes : 0;
    if (bytes)
        memcpy(context->open_names, thread->spelling->open,
               bytes < sizeof(context->open_names) ? bytes : sizeof(context->open_names));
}

void sea_add_open_names(const struct sea_thread *thread, struct sea_record *sync)
{
    if ((sync->name_bytes = bytes_still_open(thread))) {
        sync->fields |= SEA_FIELD_NAME;
        sync->name = thread->spelling->open;
    }
}
