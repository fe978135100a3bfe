/* Synchronisation objects, known by their address. */
#include "client/collector/core/span_name_cache.h"
#include "client/collector/itt/calls/bind.h"
#include "client/collector/itt/emit.h"

#include <stdio.h>

static struct sea_id id_of(const void *object)
{
    return (struct sea_id){ .d1 = (uintptr_t)object };
}

static void name_object(const void *object, const char *name, int length)
{
    struct sea_id id = id_of(object);
    if (name)
        sea_lock_name_remember(&id, sea_lasting_name(name, length > 0 ? (size_t)length : SIZE_MAX));
    else
        sea_lock_name_find(&id, true);
}

static int notify_sync_name(void *object, const char *type, int type_length, const char *name, int name_length,
                            int attribute)
{
    (void)attribute;
    if (name && *name)
        name_object(object, name, name_length);
    else
        name_object(object, type, type_length);
    return 0;
}

/* LLVM's OpenMP names an object ";FILE;FUNCTION;LINE;COLUMN;;", and has a type such as "OMP Barrier". */
static const char *openmp_name(const char *type, const char *name, char *text, size_t size)
{
    const char *function = strchr(name + 1, ';'), *line = function ? strchr(function + 1, ';') : NULL;
    if (!line)
        return name;
    const char *file = function;
    while (file > name + 1 && file[-1] != '/' && file[-1] != '\\')
        file--;
    if (strncmp(file, "unknown;", strlen("unknown;")) == 0)
        return type;
    snprintf(text, size, "%.*s %.*s:%.*s %s", (int)(line - function - 1), function + 1, (int)(function - file), file,
             (int)strcspn(line + 1, ";"), line + 1, type + strlen("OMP "));
    for (char *letter = strrchr(text, ':'); letter && *letter; letter++)
        *letter = (char)(*letter >= 'A' && *letter <= 'Z' ? *letter - 'A' + 'a' : *letter);
    return text;
}

static void sync_create(void *object, const char *type, const char *name, int attribute)
{
    char text[256];
    if (type && name && *name == ';' && strncmp(type, "OMP ", strlen("OMP ")) == 0)
        name = openmp_name(type, name, text, sizeof(text));
    notify_sync_name(object, type, 0, name, 0, attribute);
}

static void sync_rename(void *object, const char *name)
{
    name_object(object, name, 0);
}

static void sync_destroy(void *object)
{
    name_object(object, NULL, 0);
}

static void step(const void *object, enum sea_sync_step step)
{
    struct sea_thread *thread = sea_enter();
    if (!thread)
        return;
    if (thread->groups & SEA_GROUP_BIT(SEA_GROUP_SYNC)) {
        struct sea_id id = id_of(object);
        uint64_t label = sea_label(0, sea_lock_name_find(&id, false));
        if (sea_wants(thread, SEA_GROUP_SYNC, 0))
            sea_ring_write(thread, &(struct sea_record){ SEA_RECORD_SYNC_OBJECT, step, SEA_FIELD_VALUE, .label = label,
                                                         .value = id.d1 });
    }
    sea_leave(thread);
}

static void sync_prepare(void *object)
{
    step(object, SEA_SYNC_PREPARE);
}

static void sync_cancel(void *object)
{
    step(object, SEA_SYNC_CANCEL);
}

static void sync_acquired(void *object)
{
    step(object, SEA_SYNC_ACQUIRED);
}

static void sync_releasing(void *object)
{
    step(object, SEA_SYNC_RELEASING);
}

/* ITT's fsync_ calls go by the same names as the sync_ ones. */
const struct sea_binding sea_sync_bindings[] = {
    SEA_BIND(sync_create),
    SEA_BIND(sync_rename),
    SEA_BIND(sync_destroy),
    SEA_BIND(sync_prepare),
    SEA_BIND(sync_cancel),
    SEA_BIND(sync_acquired),
    SEA_BIND(sync_releasing),
    SEA_BIND(notify_sync_name),
    SEA_BIND_AS(sync_set_name, sync_create),
    SEA_BIND_AS(notify_sync_prepare, sync_prepare),
    SEA_BIND_AS(notify_sync_cancel, sync_cancel),
    SEA_BIND_AS(notify_sync_acquired, sync_acquired),
    SEA_BIND_AS(notify_sync_releasing, sync_releasing),
    { 0 },
};
