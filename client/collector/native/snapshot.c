/* Snapshots: the open regions and the attributes' values at one moment. */
#include "client/collector/native/native.h"

#define REGION_KEY "region"

/* A pulled snapshot is a run of these, each followed by its key and its bytes, both with a final zero. It ends with one
 * of no type, and nothing in it is aligned. */
struct item {
    uint64_t bits;
    uint32_t size;
    uint16_t key_size, type;
};

struct packing {
    char *buffer;
    size_t size, needed;
};

static size_t size_of(const struct item *item)
{
    return sizeof(*item) + (item->type == SEA_TYPE_NONE ? 0 : (size_t)item->key_size + item->size + 2);
}

static void pack(struct packing *packing, const char *key, sea_variant value)
{
    bool has_bytes = sea_type_has_bytes(value.type);
    const struct item item = { has_bytes ? 0 : value.as.u, value.size, (uint16_t)strlen(key), (uint16_t)value.type };
    size_t start = packing->needed;
    packing->needed += size_of(&item);
    if (!packing->buffer || packing->needed > packing->size)
        return;
    char *out = memset(packing->buffer + start, 0, size_of(&item));
    memcpy(out, &item, sizeof(item));
    if (value.type != SEA_TYPE_NONE)
        memcpy(out + sizeof(item), key, item.key_size + 1U);
    if (has_bytes)
        memcpy(out + sizeof(item) + item.key_size + 1, value.as.blob, item.size);
}

size_t sea_snapshot_pull(void *buffer, size_t size)
{
    struct packing packing = { buffer, size, 0 };
    const struct sea_thread *thread = sea_tls.owned;
    for (uint32_t i = 0; thread && i < sea_shadowed(thread->depth); i++) {
        const char *name = sea_text_of(sea_name_of_task(thread->stack[i]));
        pack(&packing, REGION_KEY, sea_of_string(name ? name : ""));
    }
    for (uint32_t i = 0; i < sea_attribute_count(); i++) {
        struct sea_cell cell;
        sea_variant value = sea_attribute_store_read(thread, sea_attribute_at(i), &cell);
        if (value.type != SEA_TYPE_NONE)
            pack(&packing, sea_attribute_at(i)->name, value);
    }
    pack(&packing, "", (sea_variant){ SEA_TYPE_NONE });
    /* What did not fit must not read as a smaller snapshot, nor as the one that was there before. */
    if (buffer && packing.needed > size)
        memset(buffer, 0xff, size < sizeof(struct item) ? size : sizeof(struct item));
    return packing.needed;
}

sea_status sea_snapshot_next(const void *snapshot, size_t size, size_t *position, sea_pair *entry)
{
    struct item item;
    if (!snapshot || !position || !entry)
        return SEA_ERROR_NULL;
    if (*position > size || size - *position < sizeof(item))
        return SEA_ERROR_SPACE;
    const char *at = (const char *)snapshot + *position, *key = at + sizeof(item);
    memcpy(&item, at, sizeof(item));
    if (item.type == SEA_TYPE_NONE)
        return SEA_ERROR_NOT_FOUND;
    if (item.type > SEA_TYPE_BLOB || item.size > SEA_MAX_TEXT_BYTES || size_of(&item) > size - *position ||
        key[item.key_size] || at[size_of(&item) - 1])
        return SEA_ERROR_SPACE;
    *entry = (sea_pair){ key, { item.type, item.size, { .u = item.bits } } };
    if (sea_type_has_bytes(item.type))
        entry->value.as.blob = key + item.key_size + 1;
    *position += size_of(&item);
    return SEA_OK;
}

sea_status sea_snapshot_find(const void *snapshot, size_t size, const char *key, sea_variant *value)
{
    if (!key || !value)
        return SEA_ERROR_NULL;
    *value = (sea_variant){ SEA_TYPE_NONE };
    sea_pair entry;
    sea_status status;
    for (size_t position = 0; (status = sea_snapshot_next(snapshot, size, &position, &entry)) == SEA_OK;)
        if (strcmp(entry.key, key) == 0)
            *value = entry.value;
    return status == SEA_ERROR_NOT_FOUND && value->type != SEA_TYPE_NONE ? SEA_OK : status;
}

sea_status sea_snapshot_push(const char *name, const sea_pair *extras, size_t count)
{
    if (!name || (count && !extras))
        return sea_native_refuse(SEA_ERROR_NULL);
    uint64_t label = sea_native_label(name);
    struct sea_thread *thread = label ? sea_enter() : NULL;
    if (!thread)
        return SEA_ERROR_BUSY;
    sea_status result = SEA_OK;
    sea_native_write(thread, &(struct sea_record){ SEA_RECORD_SNAPSHOT, .label = label });
    for (size_t i = 0; i < count; i++) {
        sea_variant value = extras[i].value;
        sea_status status =
            extras[i].key ? sea_native_check(&value, SEA_MAX_TEXT_BYTES) : sea_native_refuse(SEA_ERROR_NULL);
        if (status != SEA_OK)
            result = status;
        else if (sea_wants(thread, SEA_GROUP_MARKER, sea_label_domain(label)))
            sea_native_write_arg(thread, sea_native_label(extras[i].key), SEA_SCOPE_MARKER, value);
    }
    sea_leave(thread);
    return result;
}
