/* TraceLogging: each event carries its name and the layout of its payload. */
#include "formats/etw/decoder_private.h"

enum {
    TYPE_MASK = 0x1f,
    REPEAT_SHIFT = 5,
    REPEAT_MASK = 3,
    CUSTOM = 3, /* a repeat that is none: bytes from the provider's own serializer */
    MORE = 0x80,
    MAX_DEPTH = 32,
};

static void skip_tags(struct sea_cursor *in)
{
    while (sea_get_u8(in) & MORE)
        continue;
}

/* A struct's out-type is the number of its members. */
static void read_slot(struct sea_etw_decoder *decoder, struct sea_cursor *in, unsigned depth,
                      struct sea_etw_slot **slots)
{
    struct sea_bytes name = sea_etw_string(in, 1);
    unsigned type = sea_get_u8(in), out = type & MORE ? sea_get_u8(in) : 0;
    if (out & MORE)
        skip_tags(in);
    struct sea_etw_slot slot = { sea_etw_key(decoder, (const char *)name.at, name.size), type & TYPE_MASK,
                                 (uint8_t)(out & ~(unsigned)MORE), type >> REPEAT_SHIFT & REPEAT_MASK };
    if (slot.repeat == SEA_FIXED_COUNT) {
        slot.count = sea_get_u16(in);
    } else if (slot.repeat == CUSTOM) {
        sea_get_bytes(in, sea_get_u16(in));
        slot = (struct sea_etw_slot){ slot.key, SEA_IN_BINARY };
    }
    in->is_broken |= slot.in > SEA_IN_COUNTED_BINARY || depth > MAX_DEPTH;
    size_t index = arrlenu(*slots);
    arrput(*slots, slot);
    for (unsigned i = 0; slot.in == SEA_IN_STRUCT && i < slot.out && !in->is_broken; i++)
        read_slot(decoder, in, depth + 1, slots);
    (*slots)[index].descendants = (uint32_t)(arrlenu(*slots) - index - 1);
}

static bool tell_logged(struct sea_etw_decoder *decoder, struct sea_etw_occurrence *it)
{
    const struct sea_etw_event *event = it->event;
    if (event->opcode != SEA_ETW_STOP) {
        sea_etw_add_unless_zero(decoder, SEA_KEY_OWN_LEVEL, event->level);
        sea_etw_add_unless_zero(decoder, SEA_KEY_OWN_KEYWORD, event->keyword);
    }
    struct sea_etw_pair pair = { it->type->domain, it->type->slice_name, "overlapped" };
    if (pair.name && sea_etw_tell_pair(decoder, it, &pair))
        return true;
    sea_etw_add_unless_zero(decoder, SEA_KEY_OWN_OPCODE, event->opcode);
    return sea_etw_tell(decoder, it);
}

/* "LoadStart", "Load_Start" and "Load/Start" are all of "Load". */
static size_t stem_bytes(const char *name, const char *suffix)
{
    size_t bytes = strlen(name);
    if (bytes <= strlen(suffix) || strcmp(name + bytes - strlen(suffix), suffix) != 0)
        return bytes;
    bytes -= strlen(suffix);
    return bytes - (bytes > 1 && strchr("_/.: -", name[bytes - 1]));
}

bool sea_etw_learn_schema(struct sea_etw_decoder *decoder, const struct sea_etw_event *event, struct sea_etw_type *type)
{
    if (!event->schema.size)
        return false;
    struct sea_cursor whole = sea_cursor_of(event->schema), ahead = whole;
    struct sea_cursor in = sea_cursor_of(sea_get_bytes(&whole, sea_get_u16(&ahead)));
    sea_get_bytes(&in, 2);
    skip_tags(&in);
    struct sea_bytes name = sea_etw_string(&in, 1);
    if (name.size)
        type->name = sea_etw_key(decoder, (const char *)name.at, name.size)->text;
    while (sea_cursor_left(&in) && !in.is_broken)
        read_slot(decoder, &in, 0, &type->slots);
    if ((type->is_malformed = in.is_broken))
        return true;
    if (event->opcode == SEA_ETW_START || event->opcode == SEA_ETW_STOP) {
        size_t bytes = stem_bytes(type->name, event->opcode == SEA_ETW_START ? "Start" : "Stop");
        type->slice_name = sea_etw_key(decoder, type->name, bytes)->text;
    }
    sea_etw_teller *mirror = sea_etw_mirror_teller(type);
    type->tell = mirror ? mirror : tell_logged;
    return true;
}
