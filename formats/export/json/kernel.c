/* The kernel's events in JSON. Viewers take CPU tracks and thread states only from ftrace's text, and show no other
 * tracepoint of that text, so each tracepoint is an instant as well. Its kind tells an importer to skip it. */
#include "formats/export/json/private.h"
#include "formats/export/text/systrace.h"

struct kernel_text {
    struct sea_json *json;
    bool is_open;
};

void sea_json_kernel_event(struct sea_json *json, const struct sea_batch *batch, const struct sea_event *event,
                           const char *place)
{
    sea_json_open_event(json, "i", event->ts);
    sea_append_array(&json->out, place);
    const struct sea_json_label *label = sea_json_label(json, event->label);
    sea_append(&json->out, label->text, label->members_end);
    sea_append_text(&json->out, ",\"s\":\"t\",\"kind\":\"" SEA_KERNEL_TRACK "\"");
    sea_json_args(json, batch, event);
    arrput(json->out, '}');
}

static void put_lines(void *context, char **lines)
{
    struct kernel_text *text = context;
    char **out = &text->json->out;
    if (!arrlenu(*lines))
        return;
    if (!text->is_open)
        sea_append_text(out, ",\n\"systemTraceEvents\":\"# tracer: nop\\n");
    text->is_open = true;
    /* Lines have no other control character, and Perfetto ends one only at this spelling of it. */
    for (const char *line = *lines, *end = line + arrlen(*lines), *next; line < end; line = next + 1) {
        next = memchr(line, '\n', (size_t)(end - line));
        sea_text_append_json(out, line, (size_t)(next - line));
        sea_append_text(out, "\\n");
    }
    sea_array_clear(*lines);
    sea_json_flush(text->json);
}

int sea_json_kernel(struct sea_json *json, struct sea_error *error)
{
    struct kernel_text text = { json, false };
    int rc = sea_systrace_write(json->job, SEA_KERNEL_TYPES, -json->origin, put_lines, &text, error);
    if (text.is_open)
        arrput(json->out, '"');
    return rc;
}
