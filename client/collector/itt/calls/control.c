/* What a program says about its own tracing: pauses, and the names of its threads. */
#include "client/collector/core/process.h"
#include "client/collector/itt/calls/bind.h"
#include "client/collector/itt/calls/span.h"

static _Atomic bool is_detached;
static _Atomic int paused_scopes;

static void stop_recording(bool stops)
{
    struct sea_critical_section section;
    sea_lock(&section);
    sea_set_paused(stops || is_detached);
    sea_unlock(&section);
}

static void begin_pause(int scope, const char *name)
{
    sea_span_begin(SEA_SPAN_PAUSE, sea_label(0, sea_text_id(SEA_DEFINE_STRING, name)),
                   &(struct sea_id){ (uint64_t)scope, 0, SEA_SPAN_PAUSE }, NULL, SEA_NOW, NULL);
}

static void end_pause(int scope)
{
    sea_span_end(SEA_SPAN_PAUSE, 0, &(struct sea_id){ (uint64_t)scope, 0, SEA_SPAN_PAUSE }, SEA_NOW);
}

/* Offload collection is the tracing of a GPU's driver, which we do not do: its pauses are shown and stop nothing. */
static void pause_scoped(int scopes)
{
    int scope = scopes & ITT_SCOPE_HOST ? ITT_SCOPE_HOST : scopes & ITT_SCOPE_OFFLOAD;
    if (!scope || (atomic_fetch_or(&paused_scopes, scope) & scope))
        return;
    begin_pause(scope, scope == ITT_SCOPE_HOST ? "paused" : "offload paused");
    if (scope == ITT_SCOPE_HOST)
        stop_recording(true);
}

static void resume_scoped(int scopes)
{
    static _Atomic bool is_noted;
    if ((scopes & ITT_SCOPE_HOST) && !is_noted) {
        struct sea_critical_section section;
        sea_lock(&section);
        sea_note_resume();
        is_noted = true;
        sea_unlock(&section);
    }
    int resumed = atomic_fetch_and(&paused_scopes, ~scopes) & scopes;
    if (resumed & ITT_SCOPE_HOST) {
        stop_recording(false);
        end_pause(ITT_SCOPE_HOST);
    }
    if (resumed & ITT_SCOPE_OFFLOAD)
        end_pause(ITT_SCOPE_OFFLOAD);
}

static void pause_all(void)
{
    pause_scoped(ITT_SCOPE_HOST);
}

static void resume_all(void)
{
    resume_scoped(ITT_SCOPE_HOST | ITT_SCOPE_OFFLOAD);
}

static void detach(void)
{
    begin_pause(0, "detached");
    is_detached = true;
    stop_recording(true);
}

static int thr_name_set(const char *name, int length)
{
    if (!name) {
        sea_tally(SEA_TALLY_NULL_HANDLE);
        return 0;
    }
    uint32_t id = sea_name_id(sea_intern_text(SEA_DEFINE_STRING, name, length > 0 ? (size_t)length : SIZE_MAX),
                              SEA_NAME_IS_REQUIRED);
    struct sea_thread *thread = sea_enter();
    if (!thread)
        return 0;
    if (thread->name != id) {
        thread->slot->context.name = thread->name = id;
        sea_ring_sync_now(thread);
    }
    sea_leave(thread);
    return 0;
}

static void thread_set_name(const char *name)
{
    thr_name_set(name, 0);
}

static void thread_ignore(void)
{
    struct sea_thread *thread = sea_enter();
    if (!thread)
        return;
    if (!thread->is_ignored) {
        sea_ring_open_gap(thread);
        thread->slot->context.flags |= SEA_CONTEXT_IGNORED;
        thread->is_ignored = true;
        sea_thread_refresh(thread);
    }
    sea_leave(thread);
}

static const char *api_version(void)
{
    return "Seatrace " SEA_VERSION;
}

const struct sea_binding sea_control_bindings[] = {
    SEA_BIND_AS(pause, pause_all),
    SEA_BIND_AS(resume, resume_all),
    SEA_BIND(pause_scoped),
    SEA_BIND(resume_scoped),
    SEA_BIND(detach),
    SEA_BIND(thread_set_name),
    SEA_BIND(thr_name_set),
    SEA_BIND(thread_ignore),
    SEA_BIND_AS(thr_ignore, thread_ignore),
    SEA_BIND(api_version),
    { 0 },
};
