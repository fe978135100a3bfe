/* An event's arguments, as the "args" object. */
#include "storage/export/json_private.h"

static void put_stack(struct sea_json *json, uint64_t id)
{
    if (!json->frames)
        sqlite3_prepare_v2(sea_reader_db(json->job->reader),
                           "SELECT coalesce(s.name, '?') || coalesce(' (' || s.file || ':' || s.line || ')', '')"
                           " FROM stack k LEFT JOIN symbol s ON s.id = k.symbol_id WHERE k.id = ? ORDER BY k.depth",
                           -1, &json->frames, NULL);
    arrput(json->out, '[');
    if (json->frames)
        sqlite3_bind_int64(json->frames, 1, (int64_t)id);
    for (const char *comma = ""; sqlite3_step(json->frames) == SQLITE_ROW; comma = ",") {
        sea_json_raw(&json->out, comma);
        sea_json_string(&json->out, (const char *)sqlite3_column_text(json->frames, 0));
    }
    sqlite3_reset(json->frames);
    arrput(json->out, ']');
}

/* A key that comes again gets a number, as JSON readers keep only one value for each. */
static void put_key(struct sea_json *json, int64_t event_id, const struct sea_note *note)
{
    struct sea_json_label *key = sea_json_label(json, note->label);
    sea_json_raw(&json->out, ",\"");
    sea_json_bytes(&json->out, key->name, arrlenu(key->name));
    if (note->element > 1) { /* the start of its array was lost */
        arrput(json->out, '[');
        sea_json_int(&json->out, note->element - 1);
        arrput(json->out, ']');
    } else {
        key->key_uses = key->key_of == event_id ? key->key_uses + 1 : 1;
        key->key_of = event_id;
        if (key->key_uses > 1) {
            sea_json_raw(&json->out, " #");
            sea_json_int(&json->out, key->key_uses);
        }
    }
    sea_json_raw(&json->out, "\":");
}

/* Returns the array's last element. */
static const struct sea_note *put_array(struct sea_json *json, const struct sea_batch *batch,
                                        const struct sea_note *note)
{
    for (char separator = '[';; separator = ',') {
        arrput(json->out, separator);
        sea_json_value(&json->out, &note->value);
        const struct sea_note *next = sea_batch_note(batch, note->next);
        if (!next || next->type != SEA_NOTE_ARG || next->label != note->label || next->element != note->element + 1)
            break;
        note = next;
    }
    arrput(json->out, ']');
    return note;
}

void sea_json_args(struct sea_json *json, const struct sea_batch *batch, const struct sea_event *event)
{
    static const char opening[] = ",\"args\":";
    const struct sea_json_label *label = sea_json_label(json, event->label);
    if (!event->first_note && !event->incomplete && !arrlenu(label->args))
        return;

    /* Every member is written after a comma, and the first comma then becomes the brace. */
    sea_json_raw(&json->out, opening);
    size_t start = arrlenu(json->out);
    sea_json_bytes(&json->out, label->args, arrlenu(label->args));
    if (event->incomplete) {
        sea_json_raw(&json->out, ",\"incomplete\":");
        sea_json_string(&json->out, sea_incomplete_name(event->incomplete));
    }
    for (const struct sea_note *note = sea_batch_note(batch, event->first_note); note;
         note = sea_batch_note(batch, note->next)) {
        if (note->type != SEA_NOTE_ARG)
            continue;
        put_key(json, batch->first_id + (event - batch->events), note);
        if (note->element == 1)
            note = put_array(json, batch, note);
        else if (note->value.type == SEA_STACK)
            put_stack(json, note->value.bits);
        else
            sea_json_value(&json->out, &note->value);
    }
    if (arrlenu(json->out) == start) {
        arrsetlen(json->out, start - strlen(opening));
        return;
    }
    json->out[start] = '{';
    arrput(json->out, '}');
}
