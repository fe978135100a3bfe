/* Cuts ftrace's text into lines, and each line into its columns:
 *
 *     COMM-TID [(TGID)] [CPU] [FLAGS] SECONDS: EVENT: BODY
 */
#include "base/text.h"
#include "base/units.h"
#include "formats/import/ftrace/graph.h"
#include "formats/import/lines.h"

#include <ctype.h>
#include <strings.h>

enum { MAX_LINE_BYTES = 64 << 10, MAX_PREFIX_BYTES = 512 };

struct cpu {
    int64_t last_ts;
    uint64_t lost;
    bool has_events, has_loss;
};

struct text {
    struct sea_ftrace_import import;
    struct sea_function_graph graph;
    int64_t first_ts;
    char call[128]; /* the name of a system call's event */
    bool has_events;
    enum { NO_PAGE, AROUND_TRACE, AT_TRACE, IN_TRACE } page;
    struct cpu cpus[SEA_MAX_CPUS];
};

char *sea_ftrace_parse_time(char *text, int64_t *ns)
{
    if (!isdigit((unsigned char)*text))
        return NULL;
    uint64_t seconds = strtoull(text, &text, 10);
    if (*text++ != '.' || seconds >= (uint64_t)(SEA_MAX_TIME / SEA_NS_PER_SECOND))
        return NULL;
    *ns = (int64_t)seconds * SEA_NS_PER_SECOND;
    for (int64_t unit = SEA_NS_PER_SECOND / 10; isdigit((unsigned char)*text); unit /= 10)
        *ns += (*text++ - '0') * unit;
    return text;
}

/* Reads backwards from the CPU's bracket, as a name may hold anything. Returns where the name ends, or NULL. */
static char *parse_task(char *start, char *at, struct sea_ftrace_line *line)
{
    while (at > start && at[-1] == ' ')
        at--;
    line->tgid = 0;
    if (at > start && at[-1] == ')') {
        if (!(at = memrchr(start, '(', (size_t)(at - start))))
            return NULL;
        line->tgid = (int32_t)strtol(at + 1, NULL, 10); /* dashes if it is not known */
        while (at > start && at[-1] == ' ')
            at--;
    }
    char *digits_end = at;
    while (at > start && isdigit((unsigned char)at[-1]))
        at--;
    if (at == digits_end || at == start || at[-1] != '-')
        return NULL;
    line->tid = (int32_t)strtol(at, NULL, 10);
    return at - 1;
}

/* Returns what follows the time, or NULL. */
static char *parse_place_and_time(char *bracket, struct sea_ftrace_line *line)
{
    char *at;
    unsigned long cpu = strtoul(bracket + 1, &at, 10);
    if (at == bracket + 1 || *at != ']' || cpu >= SEA_MAX_CPUS)
        return NULL;
    line->cpu = (uint16_t)cpu;
    at = sea_skip_spaces(at + 1);
    char *rest = sea_ftrace_parse_time(at, &line->ts);
    line->is_in_interrupt = false;
    if (!rest || *rest != ':') {
        size_t flags = strcspn(at, " ");
        line->is_in_interrupt = flags > 2 && strchr("hHsZz", at[2]);
        rest = sea_ftrace_parse_time(sea_skip_spaces(at + flags), &line->ts);
    }
    return rest && *rest == ':' ? sea_skip_spaces(rest + 1) : NULL;
}

static bool parse_line(char *text, struct sea_ftrace_line *line)
{
    for (char *bracket = text; (bracket = strchr(bracket, '[')) && bracket - text < MAX_PREFIX_BYTES; bracket++) {
        char *comm_end = parse_task(text, bracket, line), *rest = comm_end ? parse_place_and_time(bracket, line) : NULL;
        if (!rest)
            continue;
        *comm_end = '\0';
        char *first_end = text + strcspn(text, " "); /* trace-cmd names an instance before its lines */
        line->comm = sea_skip_spaces(first_end > text && first_end[-1] == ':' && *first_end ? first_end : text);
        line->body = rest;
        return true;
    }
    return false;
}

/* "CPU:1 [LOST 5 EVENTS]", "CPU:1 [5 EVENTS DROPPED]" or "##### CPU 1 buffer started ####". */
static bool take_loss(struct text *text, const char *line)
{
    bool is_overwritten = sea_starts_with(line, "##### CPU ");
    if (!is_overwritten && !(sea_starts_with(line, "CPU:") && strstr(line, "EVENTS")))
        return false;
    char *rest;
    unsigned long number = strtoul(line + strcspn(line, "0123456789"), &rest, 10);
    if (number >= SEA_MAX_CPUS)
        return false;
    rest += strcspn(rest, "0123456789");
    text->cpus[number].has_loss = true;
    text->cpus[number].lost = *rest ? strtoull(rest, NULL, 10) : SEA_UNKNOWN_COUNT;
    return true;
}

static bool is_decoration(const char *line)
{
    static const char *const starts[] = { "#",    "=>",     "-----",           "cpus=",         "version = ",
                                          "CPU ", "TRACE:", "capturing trace", "<stack trace>", "<user stack trace>" };
    for (size_t i = 0; i < SEA_COUNT(starts); i++)
        if (sea_starts_with(line, starts[i]))
            return true;
    return !*line;
}

/* Cuts the event's name off the body. The kernel prints none for system calls and traced functions. */
static void take_body(struct text *text, struct sea_ftrace_line *line)
{
    struct sea_import_buffer *buffer = text->import.buffer;
    char *name = line->event = line->body, *end = name + strcspn(name, ": ("), separator = *end;
    line->body = separator ? sea_skip_spaces(end + 1) : end;
    *end = '\0';
    char *result = separator == ' ' ? sea_after(line->body, "-> ") : NULL;
    if ((separator == '(' || result) && sea_after(name, "sys_")) {
        snprintf(line->event = text->call, sizeof(text->call), "sys_%s_%s", result ? "exit" : "enter",
                 name + strlen("sys_"));
        line->body = result ? result : line->body;
        line->body[strcspn(line->body, ")")] = '\0';
    } else if (separator != ':' && separator != '(') {
        char *caller = sea_after(line->body, "<-");
        buffer->stats[SEA_STAT_UNSUPPORTED] += !caller && *name != '<'; /* the title of a stack is no event */
        if (!caller)
            return;
        sea_buffer_arg(buffer, "ip", 0, sea_text(name));
        sea_buffer_arg(buffer, "parent_ip", 0, sea_text(caller));
        line->event = "function";
        *line->body = '\0';
    }
    if (!sea_after(name, "funcgraph_") || !sea_graph_take_call(&text->graph, &text->import, line))
        sea_ftrace_take_line(&text->import, line, NULL);
}

static void take_event(struct text *text, struct sea_ftrace_line *line)
{
    struct sea_import_buffer *buffer = text->import.buffer;
    struct cpu *cpu = &text->cpus[line->cpu];
    line->ts = sea_clamp_time(line->ts + sea_clamp_time(buffer->base_ns));
    if (!text->has_events)
        text->first_ts = line->ts;
    text->has_events = true;
    if (cpu->has_loss)
        sea_buffer_cpu_loss(buffer, cpu->has_events ? cpu->last_ts : text->first_ts, line->ts, line->cpu, cpu->lost);
    *cpu = (struct cpu){ line->ts, .has_events = true };
    take_body(text, line);
}

/* Whether a line of a systrace page is one of ftrace's. Old pages have them in a string of JavaScript. New ones have
 * sections, of which some hold a list of processes or the recorder's own JSON. */
static bool is_in_trace(struct text *text, char *line)
{
    char *start = sea_skip_spaces(line);
    if (text->page == AROUND_TRACE) {
        if (sea_after(start, "<script class=\"trace-data\"") || sea_after(start, "var linuxPerfData = \""))
            text->page = AT_TRACE;
        return false;
    }
    if (sea_after(start, "</script>") ||
        (text->page == AT_TRACE && (*start == '{' || sea_after(start, "PROCESS DUMP"))))
        text->page = AROUND_TRACE;
    else if (*start)
        text->page = IN_TRACE;
    return text->page == IN_TRACE;
}

static int read_lines(struct text *text, struct sea_input *input, struct sea_error *error)
{
    struct sea_import_buffer *buffer = text->import.buffer;
    struct sea_lines lines = { buffer, input, MAX_LINE_BYTES, error };
    for (char *each; (each = sea_lines_next(&lines));) {
        struct sea_ftrace_line line;
        if (sea_has_suffix(each, "\\n\\") || sea_has_suffix(each, "\\n\";")) /* as an old page ends its lines */
            each[strlen(each) - (sea_has_suffix(each, ";") ? 4 : 3)] = '\0';
        if (text->page != NO_PAGE && !is_in_trace(text, each))
            buffer->stats[SEA_STAT_CUT_VALUE] -= lines.is_cut;
        else if (parse_line(each, &line))
            take_event(text, &line);
        else if (!take_loss(text, each) && !is_decoration(sea_skip_spaces(each)) &&
                 !sea_graph_take_line(&text->graph, &text->import, each))
            sea_lines_reject(&lines);
    }
    lines.lacks_end &= !text->import.is_embedded && text->page == NO_PAGE;
    int rc = sea_lines_finish(&lines, "ftrace's");
    if (rc == 0 && text->page != NO_PAGE && !buffer->items)
        rc = sea_fail(error, "%s is a page with no ftrace text in it; give the trace that it was made of", input->path);
    if (rc == 0 && text->graph.lacks_times)
        sea_target_warn(buffer->target,
                        "%s has durations but no times, so each CPU's calls are laid end to end; "
                        "set the option funcgraph-abstime",
                        input->path);
    sea_ftrace_close(&text->import);
    sea_map_clear(&text->graph.cpus);
    free(text);
    return rc;
}

int sea_ftrace_read_text(struct sea_import_buffer *buffer, const char *bytes, size_t size,
                         const struct sea_map *systems, struct sea_error *error)
{
    struct text *text = SEA_NEW(struct text);
    sea_ftrace_open(&text->import, buffer);
    text->import.is_embedded = true;
    if ((text->import.is_own = systems))
        text->import.systems = *systems;
    struct sea_input *input = sea_input_of("systemTraceEvents", bytes, size);
    int rc = read_lines(text, input, error);
    sea_input_close(input);
    return rc;
}

static bool is_page(const struct sea_input *input)
{
    const char *start = input->head + strspn(input->head, " \t\r\n");
    return strncasecmp(start, "<!DOCTYPE html", strlen("<!DOCTYPE html")) == 0 || sea_starts_with(start, "<html");
}

static int read_file(struct sea_import_buffer *buffer, struct sea_input *input, struct sea_error *error)
{
    struct text *text = SEA_NEW(struct text);
    sea_ftrace_open(&text->import, buffer);
    text->page = is_page(input) ? AROUND_TRACE : NO_PAGE;
    return read_lines(text, input, error);
}

static bool is_ftrace_line(char *line)
{
    return sea_starts_with(line, "# tracer:") || sea_is_graph_line(line) ||
           parse_line(line, &(struct sea_ftrace_line){ 0 });
}

static bool is_ftrace(const struct sea_input *input)
{
    return is_page(input) || sea_any_line(input, is_ftrace_line);
}

const struct sea_importer sea_ftrace_importer = {
    .name = "ftrace text",
    .help = "the kernel's trace file, 'trace-cmd report', or systrace's text or page",
    .recognises = is_ftrace,
    .buffer = read_file,
    .is_read_last = true,
};
