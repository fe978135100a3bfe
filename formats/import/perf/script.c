/* The text of `perf script`. An event is one line, which a line for each frame of its stack may follow:
 *
 *     COMM [PID/]TID [[CPU]] SECONDS: [PERIOD] EVENT: [ADDRESS SYMBOL+0xOFFSET (MODULE) | a tracepoint's fields]
 */
#include "formats/import/perf/perf.h"

#include "base/text.h"
#include "formats/import/lines.h"

#include <ctype.h>

enum { MAX_LINE_BYTES = 64 << 10, MAX_PREFIX_BYTES = 512 };

struct script {
    struct sea_perf_import import;
    /* The sample whose frames are being read. It has its own copies of the texts. */
    struct sea_ftrace_line sample;
    uint64_t period;
    bool is_in_event;
};

/* The word before `at`, which is moved to its start. */
static char *word_before(const char *start, char **at)
{
    while (*at > start && (*at)[-1] == ' ')
        --*at;
    while (*at > start && (*at)[-1] != ' ')
        --*at;
    return *at;
}

static bool parse_task(char *text, char *at, struct sea_ftrace_line *line)
{
    char *word = word_before(text, &at), *end;
    unsigned long cpu = *word == '[' ? strtoul(word + 1, NULL, 10) : 0;
    line->cpu = (uint16_t)(cpu < SEA_MAX_CPUS ? cpu : 0);
    if (*word == '[')
        word = word_before(text, &at);
    line->tid = (int32_t)strtol(word, &end, 10);
    line->tgid = *end == '/' ? line->tid : 0;
    if (*end == '/')
        line->tid = (int32_t)strtol(end + 1, &end, 10);
    if (end == word || *end != ' ')
        return false;
    *(word > text ? word - 1 : word) = '\0';
    line->comm = sea_trim(text);
    return true;
}

static bool parse_event(char *text, struct sea_ftrace_line *line, uint64_t *period)
{
    *line = (struct sea_ftrace_line){ 0 };
    for (char *at = text; *text != '\t' && (at = strchr(at, ' ')) && at - text < MAX_PREFIX_BYTES;) {
        char *rest = sea_ftrace_parse_time(++at, &line->ts);
        if (!rest || *rest != ':' || !parse_task(text, at, line))
            continue;
        *period = strtoull(rest + 1, &rest, 10);
        line->event = sea_skip_spaces(rest);
        char *end = line->event + strcspn(line->event, " ");
        line->body = sea_skip_spaces(end);
        if (end > line->event && end[-1] == ':')
            end[-1] = '\0';
        else if (!sea_starts_with(line->event, "PERF_RECORD_"))
            line->body = line->event, line->event = "an unnamed event";
        return true;
    }
    return false;
}

/* What follows a counter's colon are its modifiers. */
static char *tracepoint_name(char *event)
{
    char *colon = strchr(event, ':');
    return colon && colon[1 + strspn(colon + 1, "ukhIGHpPSDWeb")] ? colon + 1 : NULL;
}

static bool push_frame(struct sea_import_buffer *buffer, char *text)
{
    char *name, *module = NULL;
    struct sea_symbol symbol = { .offset = strtoull(text, &name, 16) };
    if (name == text || (*name && *name != ' '))
        return false;
    for (char *found = name; sea_has_suffix(name, ")") && (found = strstr(found, " (")); found++)
        module = strchr("/[", found[2]) || (!module && strcmp(found, " (inlined)") == 0) ? found : module;
    if (module) {
        name[strlen(name) - 1] = '\0';
        *module = '\0';
        module += strlen(" (");
        symbol.module = strcmp(module, "inlined") == 0 || strcmp(module, "[unknown]") == 0 ? NULL : module;
    }
    char *offset = strrchr(name, '+');
    if (offset && sea_starts_with(offset, "+0x"))
        *offset = '\0';
    if (strcmp(name = sea_skip_spaces(name), "[unknown]") != 0)
        symbol = (struct sea_symbol){ name, .module = symbol.module };
    sea_buffer_push_frame(buffer, sea_buffer_code(buffer, symbol));
    return true;
}

static void end_sample(struct script *script)
{
    uint32_t stack = sea_buffer_end_frames(script->import.kernel.buffer, false);
    if (script->sample.event)
        sea_perf_take_count(&script->import, &script->sample, script->period, stack);
    free(script->sample.event);
    script->sample.event = NULL;
    script->is_in_event = false;
}

static void take_event(struct script *script, struct sea_ftrace_line *line, uint64_t period)
{
    struct sea_import_buffer *buffer = script->import.kernel.buffer;
    end_sample(script);
    script->is_in_event = true;
    char *system = line->event, *name = tracepoint_name(system), *lost = sea_after(system, "PERF_RECORD_LOST lost");
    if (lost) {
        sea_buffer_lose_samples(buffer, line->ts, strtoull(lost, NULL, 10));
    } else if (sea_starts_with(system, "PERF_RECORD_")) {
        buffer->stats[SEA_STAT_UNSUPPORTED] += sea_starts_with(system, "PERF_RECORD_SWITCH");
    } else if (name) {
        name[-1] = '\0';
        line->event = name;
        sea_ftrace_take_line(&script->import.kernel, line, system);
    } else {
        sea_ftrace_thread(&script->import.kernel, line->tid, line->tgid, line->comm);
        script->sample =
            (struct sea_ftrace_line){ line->ts, line->tid, line->tgid, line->cpu, .event = sea_strdup(line->event) };
        script->period = period;
        push_frame(buffer, line->body);
    }
}

static int read_script(struct sea_import_buffer *buffer, struct sea_input *input, struct sea_error *error)
{
    struct script script = { 0 };
    sea_ftrace_open(&script.import.kernel, buffer);
    struct sea_lines lines = { buffer, input, MAX_LINE_BYTES, error };
    for (char *text; (text = sea_lines_next(&lines));) {
        struct sea_ftrace_line line;
        uint64_t period;
        if (!*text || *text == '#') {
            if (arrlen(buffer->symbols_of_stack))
                end_sample(&script);
        } else if (parse_event(text, &line, &period)) {
            take_event(&script, &line, period);
        } else if (!script.is_in_event || !isblank((unsigned char)*text)) {
            sea_lines_reject(&lines);
        } else if (script.sample.event) {
            push_frame(buffer, text); /* other indented lines give a frame's source, or registers */
        }
    }
    end_sample(&script);
    sea_perf_close(&script.import);
    return sea_lines_finish(&lines, "one of 'perf script'");
}

static bool is_event(char *text)
{
    return *text != '#' && parse_event(text, &(struct sea_ftrace_line){ 0 }, &(uint64_t){ 0 });
}

/* With --header, the first event may come very late. */
static bool is_script(const struct sea_input *input)
{
    return strstr(input->head, "\n# captured on") || sea_any_line(input, is_event);
}

const struct sea_importer sea_perf_script_importer = {
    .name = "perf's text",
    .help = "what 'perf script' prints",
    .recognises = is_script,
    .buffer = read_script,
    .is_read_last = true,
};
