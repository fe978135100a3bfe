#include "analysis/waits/locks.h"

#include "analysis/profile/profile.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

enum role { UNDECIDED, OTHER, WAIT, BARRIER, ACQUIRE };

struct pass {
    struct sea_reader *reader;
    const struct sea_selection *selection;
    struct sea_map roles, locks, waiters;
};

static bool is(const char *text, const char *expected)
{
    return text && strcmp(text, expected) == 0;
}

static enum role role_of(struct pass *pass, uint32_t id)
{
    enum role *role = sea_map_find_or_add(&pass->roles, &id, sizeof(id), sizeof(*role));
    if (*role == UNDECIDED) {
        const struct sea_label_info *label = sea_reader_label(pass->reader, id);
        *role = is(label->kind, "wait") ? WAIT : is(label->kind, "acquire") ? ACQUIRE : OTHER;
        if (*role == WAIT && label->name && sea_has_suffix(label->name, " barrier"))
            *role = BARRIER;
        if (!sea_selects_label(pass->selection, label))
            *role = OTHER;
    }
    return *role;
}

struct facts {
    uint64_t address;
    int64_t release_id;
    bool is_for_object, is_cancelled;
};

static struct facts facts_of(struct pass *pass, const struct sea_batch *batch, const struct sea_event *event)
{
    struct facts facts = { 0 };
    for (const struct sea_annotation *annotation = sea_batch_annotation(batch, event->first_annotation); annotation;
         annotation = sea_batch_annotation(batch, annotation->next)) {
        const char *name = sea_reader_label(pass->reader, annotation->label)->name;
        if (annotation->type == SEA_ANNOTATION_FLOW && is(name, "release"))
            facts.release_id = annotation->from.id;
        else if (annotation->type == SEA_ANNOTATION_ARG && is(name, "object") && annotation->value.type <= SEA_UINT)
            facts = (struct facts){ annotation->value.bits, facts.release_id, true, facts.is_cancelled };
        else if (annotation->type == SEA_ANNOTATION_ARG && is(name, "cancelled"))
            facts.is_cancelled = true;
    }
    return facts;
}

static void add_wait(struct pass *pass, struct sea_lock *lock, uint32_t track, const struct sea_event *wait,
                     int64_t release_id)
{
    lock->waits++;
    sea_accumulate(&lock->total, sea_time_within(pass->selection->window, wait->ts, wait->dur));
    if (wait->incomplete)
        lock->unfinished++;
    else
        sea_distribution_add(&lock->durations, wait->dur);
    lock->contended += release_id != 0;
    if (release_id && wait->dur >= lock->longest_contended) {
        lock->longest_contended = wait->dur;
        lock->release_id = release_id;
    }
    uintptr_t waiter[] = { (uintptr_t)lock, track };
    bool *is_known = sea_map_find_or_add(&pass->waiters, waiter, sizeof(waiter), sizeof(*is_known));
    lock->threads += !*is_known;
    *is_known = true;
}

static int visit(void *context, const struct sea_batch *batch, struct sea_error *error)
{
    struct pass *pass = context;
    const struct sea_track_info track = *sea_reader_track(pass->reader, sea_track_of(batch->first_id));
    SEA_EACH(event, batch->events) {
        enum role role = event->first_annotation ? role_of(pass, event->label) : OTHER;
        if (role == OTHER || event->type != (role == ACQUIRE ? SEA_INSTANT : SEA_SLICE) ||
            !sea_window_holds(pass->selection->window, event))
            continue;
        struct facts facts = facts_of(pass, batch, event);
        if (!facts.is_for_object) /* a region of the kind `wait` */
            continue;
        /* LLVM's OpenMP gives a barrier another address each time. */
        uint64_t key[] = { track.upid, role == BARRIER ? 0 : facts.address, role == ACQUIRE ? 0 : event->label };
        struct sea_lock *lock = sea_map_find_or_add(&pass->locks, key, sizeof(key), sizeof(*lock));
        lock->upid = track.upid;
        lock->address = facts.address;
        lock->label = event->label;
        lock->acquisitions += !facts.is_cancelled && !(event->incomplete & SEA_NO_END);
        if (role != ACQUIRE)
            add_wait(pass, lock, track.id, event, facts.release_id);
    }
    if (sea_map_count(&pass->locks) > SEA_MAX_NODES)
        return sea_fail(error, "there are more than %d locks; select less with --from, --to or --name", SEA_MAX_NODES);
    return 0;
}

static int longest_first(const void *left, const void *right)
{
    const struct sea_lock *a = left, *b = right;
    return (a->total < b->total) - (a->total > b->total);
}

int sea_find_locks(struct sea_reader *reader, const struct sea_selection *selection, struct sea_lock **out,
                   struct sea_error *error)
{
    *out = NULL;
    struct pass pass = { reader, selection };
    int rc =
        sea_selection_scan(reader, selection, SEA_TYPE_BIT(SEA_SLICE) | SEA_TYPE_BIT(SEA_INSTANT), visit, &pass, error);
    for (struct sea_lock *lock = sea_map_first(&pass.locks); lock; lock = sea_map_next(lock)) {
        if (!lock->waits)
            continue;
        uint64_t key[] = { lock->upid, lock->address, 0 };
        const struct sea_lock *without_waits = sea_map_find(&pass.locks, key, sizeof(key));
        lock->acquisitions += without_waits ? without_waits->acquisitions : 0;
        arrput(*out, *lock);
    }
    if (*out)
        qsort(*out, arrlenu(*out), sizeof(**out), longest_first);
    sea_map_clear(&pass.roles);
    sea_map_clear(&pass.locks);
    sea_map_clear(&pass.waiters);
    return rc;
}

void sea_locks_free(struct sea_lock *locks)
{
    SEA_EACH(lock, locks)
        sea_distribution_release(&lock->durations);
    arrfree(locks);
}
