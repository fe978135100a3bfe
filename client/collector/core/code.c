#include "client/collector/core/code.h"

#include "client/collector/core/process.h"

#include <errno.h>
#include <string.h>

enum {
    MAX_MAPPINGS = 16384,
    MAPPINGS_FRESH_MS = 20, /* dlopen() tells us nothing, so what was read of the address space soon expires */
    OWN_FRAMES = 8,
};

/* The object of a SEA_PRIVATE_ADDRESS entry. */
struct address {
    _Atomic uint32_t id; /* 0 if it must be looked up again */
    uint32_t former_id;
    struct sea_code_definition place;
    struct address *next;
};

/* The object of a SEA_DEFINE_MODULE entry. */
struct module {
    struct sea_entry *next_used;
    bool is_used;
    const struct sea_link *sent_to;
};

static struct address *in_files, *generated;
static struct sea_entry *used_modules;

static struct known_mapping {
    uintptr_t start, end;
    uint64_t file_offset;
    struct sea_entry *module;
} * mappings;
static size_t mapping_count;
static bool mappings_are_read;
static uint32_t mappings_read_at_ms;

static void remember_mapping(const struct sea_mapping *mapping)
{
    if (mapping_count == MAX_MAPPINGS)
        return;
    struct sea_entry *module =
        *mapping->path ? sea_intern_locked(SEA_DEFINE_MODULE, mapping->path, strlen(mapping->path), NULL) : NULL;
    mappings[mapping_count++] = (struct known_mapping){ mapping->start, mapping->end, mapping->file_offset, module };
}

static void read_mappings(void)
{
    mappings_are_read = false;
    mapping_count = 0;
    if (mappings || (mappings = sea_allocate(MAX_MAPPINGS * sizeof(*mappings))))
        sea_os_each_code_mapping(remember_mapping);
    mappings_read_at_ms = sea_os_coarse_ms();
    mappings_are_read = true;
}

static const struct known_mapping *known_mapping_at(uintptr_t address)
{
    for (size_t i = 0; i < mapping_count; i++)
        if (address >= mappings[i].start && address < mappings[i].end)
            return &mappings[i];
    return NULL;
}

static const struct known_mapping *mapping_at(uintptr_t address)
{
    bool fresh = mappings_are_read && sea_os_coarse_ms() - mappings_read_at_ms < MAPPINGS_FRESH_MS;
    if (!fresh || (!known_mapping_at(address) && sea_os_is_readable((const void *)address)))
        read_mappings();
    return known_mapping_at(address);
}

void sea_code_hand_over(struct sea_link *link)
{
    for (struct sea_entry *entry = used_modules; entry; entry = ((struct module *)sea_object_of(entry))->next_used) {
        struct module *module = sea_object_of(entry);
        if (module->sent_to == link)
            continue;
        int fd = sea_os_open_module(entry->bytes);
        if (fd < 0 || sea_link_send_module(link, entry->id, fd) != -EAGAIN)
            module->sent_to = link;
        if (fd >= 0)
            sea_os_close(fd);
    }
}

static void use_module(struct sea_entry *entry)
{
    struct module *module = sea_object_of(entry);
    if (!module->is_used) {
        module->is_used = true;
        module->next_used = used_modules;
        used_modules = entry;
    }
    struct sea_link *link = sea_link_current();
    if (link && link->region.control->groups && module->sent_to != link)
        sea_code_hand_over(link);
}

static void look_up(struct address *known, uintptr_t address)
{
    struct sea_code_definition place = { .address = address };
    const struct known_mapping *mapping = mapping_at(address);
    if (mapping && mapping->module) {
        place.module = mapping->module->id;
        place.file_offset = address - mapping->start + mapping->file_offset;
        use_module(mapping->module);
    }
    if (!known->former_id || !place.module || memcmp(&place, &known->place, sizeof(place)) != 0)
        known->former_id = sea_define(SEA_DEFINE_CODE, &place, sizeof(place), NULL, 0);
    if (!known->former_id)
        return;
    known->place = place;
    struct address **list = place.module ? &in_files : &generated;
    known->next = *list;
    known->id = known->former_id;
    *list = known;
}

uint32_t sea_code_id(uintptr_t address)
{
    _Static_assert(sizeof(struct address) <= SEA_OBJECT_BYTES, "fits in an entry");
    struct sea_entry *entry = sea_intern(SEA_PRIVATE_ADDRESS, &address, sizeof(address), NULL);
    if (!entry)
        return 0;
    struct address *known = sea_object_of(entry);
    uint32_t id = known->id;
    if (id)
        return id;
    struct sea_critical_section section;
    sea_lock(&section);
    if (!known->id)
        look_up(known, address);
    id = known->id;
    sea_unlock(&section);
    return id;
}

uint32_t sea_code_stack(const void *return_address)
{
    void *frames[OWN_FRAMES + SEA_MAX_STACK_FRAMES];
    size_t count = sea_os_backtrace(frames, sizeof(frames) / sizeof(*frames)), first = 0;
    while (first < count && frames[first] != return_address)
        first++;
    if (first == count)
        first = 0;

    uint32_t ids[SEA_MAX_STACK_FRAMES];
    size_t depth = 0;
    for (; depth < SEA_MAX_STACK_FRAMES && first + depth < count; depth++)
        ids[depth] = sea_code_id((uintptr_t)frames[first + depth] - 1); /* within the call, not after it */
    struct sea_entry *entry = depth ? sea_intern(SEA_DEFINE_STACK, ids, depth * sizeof(*ids), NULL) : NULL;
    return entry ? entry->id : 0;
}

uint32_t sea_code_module_at(uintptr_t address)
{
    struct sea_critical_section section;
    sea_lock(&section);
    read_mappings();
    const struct known_mapping *mapping = known_mapping_at(address);
    uint32_t id = mapping && mapping->module ? mapping->module->id : 0;
    sea_unlock(&section);
    return id;
}

static void forget(struct address **list, uintptr_t start, uintptr_t end)
{
    while (*list) {
        struct address *known = *list;
        if (known->place.address >= start && known->place.address < end) {
            *list = known->next;
            known->id = 0;
        } else {
            list = &known->next;
        }
    }
}

void sea_code_modules_changed(void)
{
    mappings_are_read = false;
    forget(&in_files, 0, UINTPTR_MAX);
}

void sea_code_range_changed(uintptr_t start, uintptr_t end)
{
    forget(&generated, start, end);
}
