/* An event's label and arguments, with what Seatrace's export has put among them taken out again. */
#include "formats/import/json/json.h"

enum { MAX_FRAMES = 1024 };

/* Seatrace writes a stack as an array of "name (file:line)". Returns its last element. */
static const struct sea_json_arg *buffer_stack(struct sea_json_import *json, const struct sea_json_arg *arg)
{
    uint32_t symbols[MAX_FRAMES];
    size_t count = 0;
    for (; count < MAX_FRAMES && arg <= &arrlast(json->event.args) && arg->element == count + 1; arg++) {
        struct sea_symbol symbol = { json->event.text + arg->text };
        char *opening = strrchr(symbol.name, '('), *colon = strrchr(symbol.name, ':');
        if (opening && opening > symbol.name && opening[-1] == ' ' && colon && colon > opening && is_digit(colon[1])) {
            opening[-1] = *colon = '\0';
            symbol.file = opening + 1;
            symbol.line = (uint32_t)strtoul(colon + 1, NULL, 10);
        }
        symbols[count++] = sea_buffer_symbol(json->buffer, &symbol);
    }
    struct sea_value stack = { SEA_STACK, .bits = sea_writer_stack(json->buffer->writer, symbols, count) };
    sea_buffer_arg(json->buffer, "stack", 0, stack);
    return arg - 1;
}

/* Undoes the " #2" that Seatrace adds to a key that comes again. */
static void drop_repeat_number(char *key)
{
    char *mark = strrchr(key, '#');
    if (mark && mark > key && mark[-1] == ' ' && mark[1] && !mark[1 + strspn(mark + 1, "0123456789")])
        mark[-1] = '\0';
}

/* Takes off the front the arguments that stand for columns. */
static const struct sea_json_arg *take_own_args(struct sea_json_import *json, struct sea_item *item,
                                                struct sea_symbol *source)
{
    const struct sea_json_arg *arg = json->event.args, *end = arg + arrlenu(arg);
    const char *text = json->event.text;
    if (end - arg >= 2 && strcmp(text + arg[0].key, "source_file") == 0 &&
        strcmp(text + arg[1].key, "source_line") == 0) {
        source->file = text + arg[0].text;
        source->line = (uint32_t)arg[1].value.bits;
        arg += 2;
    }
    if (arg == end || strcmp(text + arg->key, "incomplete") != 0)
        return arg;
    unsigned ends = sea_incomplete_named(text + arg->text);
    item->flags |= (uint16_t)ends;
    return arg + (ends != 0);
}

const char *sea_json_domain_of(const struct sea_json_import *json)
{
    return HAS(cat) && !(json->is_own && HAS(domain)) ? TEXT(cat) : NULL;
}

const char *sea_json_kind_of(const struct sea_json_import *json, const char *otherwise)
{
    return json->is_own && HAS(kind) ? TEXT(kind) : otherwise;
}

/* Gives the item its label, and import buffers its arguments. */
void sea_json_describe(struct sea_json_import *json, struct sea_item *item, const char *kind)
{
    struct sea_symbol source = { HAS(name) ? TEXT(name) : "(unnamed)" };
    const struct sea_json_arg *arg = json->event.args;
    if (json->is_own && arrlenu(arg))
        arg = take_own_args(json, item, &source);
    item->label =
        sea_writer_label(json->buffer->writer, source.name, sea_json_domain_of(json), sea_json_kind_of(json, kind),
                         source.file ? sea_buffer_symbol(json->buffer, &source) : 0);
    for (; arg && arg < json->event.args + arrlenu(json->event.args); arg++) {
        char *key = json->event.text + arg->key;
        struct sea_value value = arg->value;
        if (value.type == SEA_TEXT)
            value.text = json->event.text + arg->text;
        if (json->is_own)
            drop_repeat_number(key);
        if (json->is_own && arg->element == 1 && value.type == SEA_TEXT && strcmp(key, "stack") == 0)
            arg = buffer_stack(json, arg);
        else
            sea_buffer_arg(json->buffer, key, arg->element, value);
    }
}
