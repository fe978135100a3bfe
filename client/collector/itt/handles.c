#include "client/collector/itt/handles.h"

#include "client/collector/core/process.h"
#include "client/collector/core/wide_text.h"

/* A spelled string's handle has no id, which keeps it off the fast paths. Its entry lies in the place of `next`, which
 * only the handles on the static part's list need. */
static void build_text_handle(struct sea_entry *entry)
{
    _Static_assert(offsetof(struct itt_string, next) == SEA_STRING_OBJECT_BYTES, "the rest fits in an entry");
    if (sea_is_domain(entry)) {
        *(struct itt_domain *)sea_object_of(entry) = (struct itt_domain){ 1, entry->bytes, .id = (int)entry->id };
        return;
    }
    struct itt_string *string = sea_object_of(entry);
    string->text = entry->bytes;
    atomic_init(&string->id, entry->id < SEA_MAX_NAMES ? (int)entry->id : 0);
}

SEA_REGISTERS_HOOKS static void register_hook(void)
{
    sea_text_handle_hook = build_text_handle;
}

const char *sea_own_wide_text(const void *wide)
{
    struct sea_narrow_text narrow;
    return sea_own_string(sea_narrow(&narrow, wide, 0))->text;
}

static uint32_t adopt(_Atomic int *id, uint32_t found)
{
    if (found && found < SEA_MAX_NAMES)
        atomic_store_explicit(id, (int)found, memory_order_release);
    return found;
}

uint32_t sea_adopt_domain(struct itt_domain *domain)
{
    return domain ? adopt(&domain->id, sea_text_id(SEA_DEFINE_DOMAIN, sea_domain_text(domain))) : 0;
}

uint32_t sea_adopt_string(struct itt_string *string)
{
    const char *text = sea_string_text(string);
    if (!text)
        return 0;
    struct sea_entry *entry = sea_intern_text(SEA_DEFINE_STRING, text, SIZE_MAX);
    return adopt(&string->id, sea_name_id(entry, sea_count_use(entry->id)));
}

void *sea_handle_for(struct sea_handle_key key)
{
    struct sea_entry *entry = sea_intern(SEA_PRIVATE_HANDLE, &key, sizeof(key), NULL);
    return entry ? sea_object_of(entry) : NULL;
}

struct itt_domain *sea_own_domain(const char *name)
{
    return sea_object_of(sea_intern_text(SEA_DEFINE_DOMAIN, name ? name : "", SIZE_MAX));
}

/* Programs ask for the same handle before each task, so finding it takes the shortest way. */
struct itt_string *sea_own_string(const char *text)
{
    text = text ? text : "";
    struct sea_entry *entry = sea_find_entry(SEA_DEFINE_STRING, text, strnlen(text, SEA_MAX_TEXT_BYTES));
    if (!entry)
        entry = sea_intern_text(SEA_DEFINE_STRING, text, SIZE_MAX);
    return (struct itt_string *)((char *)entry - SEA_STRING_OBJECT_BYTES);
}
