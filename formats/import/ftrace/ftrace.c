/* Cuts ftrace's text into lines, and each line into its columns:
 *
 *     COMM-TID [(TGID)] [CPU] [FLAGS] SECONDS: EVENT: BODY
 */
#include "formats/import/ftrace/ftrace.h"

#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>

enum { BLOCK_BYTES = 256 << 10, MAX_LINE_BYTES = 64 << 10, MAX_PREFIX_BYTES = 512 };

struct cpu {
    int64_t last_ts;
    uint64_t lost;
    bool has_events, has_loss;
};

struct text {
    struct sea_ftrace_import import;
    int64_t base_ns, first_ts;
    char line[MAX_LINE_BYTES + 1];
    size_t line_bytes;
    uint64_t offset, line_offset, lines, unreadable, first_unreadable;
    struct cpu cpus[SEA_MAX_CPUS];
};

static char *skip_spaces(char *text)
{
    return text + strspn(text, " \t");
}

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
    at = skip_spaces(at + 1);
    char *rest = sea_ftrace_parse_time(at, &line->ts);
    line->is_in_interrupt = false;
    if (!rest || *rest != ':') {
        size_t flags = strcspn(at, " ");
        line->is_in_interrupt = flags > 2 && strchr("hHsZz", at[2]);
        rest = sea_ftrace_parse_time(skip_spaces(at + flags), &line->ts);
    }
    return rest && *rest == ':' ? skip_spaces(rest + 1) : NULL;
}

static bool parse_line(char *text, struct sea_ftrace_line *line)
{
    for (char *bracket = text; (bracket = strchr(bracket, '[')) && bracket - text < MAX_PREFIX_BYTES; bracket++) {
        char *comm_end = parse_task(text, bracket, line), *rest = comm_end ? parse_place_and_time(bracket, line) : NULL;
        if (!rest)
            continue;
        *comm_end = '\0';
        line->comm = skip_spaces(text);
        char *end = rest + strcspn(rest, ": (");
        line->event = *end == ':' || *end == '(' ? rest : NULL; /* the function tracer's lines name no event */
        line->body = *end ? skip_spaces(end + 1) : end;
        *end = '\0';
        return true;
    }
    return false;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* "CPU:1 [LOST 5 EVENTS]", "CPU:1 [5 EVENTS DROPPED]" or "##### CPU 1 buffer started ####". */
static bool take_loss(struct text *text, const char *line)
{
    bool is_overwritten = starts_with(line, "##### CPU ");
    if (!is_overwritten && !(starts_with(line, "CPU:") && strstr(line, "EVENTS")))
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
    static const char *const starts[] = { "#", "=>", "cpus=", "version = ", "CPU ", "TRACE:", "capturing trace" };
    for (size_t i = 0; i < SEA_COUNT(starts); i++)
        if (starts_with(line, starts[i]))
            return true;
    return !*line;
}

static void take_event(struct text *text, struct sea_ftrace_line *line)
{
    struct cpu *cpu = &text->cpus[line->cpu];
    line->ts = sea_clamp_time(line->ts + sea_clamp_time(text->base_ns));
    if (!text->lines++)
        text->first_ts = line->ts;
    if (cpu->has_loss)
        sea_buffer_cpu_loss(text->import.buffer, cpu->has_events ? cpu->last_ts : text->first_ts, line->ts, line->cpu,
                            cpu->lost);
    *cpu = (struct cpu){ line->ts, .has_events = true };
    sea_ftrace_take_line(&text->import, line);
}

static void end_line(struct text *text)
{
    size_t bytes = SEA_MIN(text->line_bytes, MAX_LINE_BYTES);
    text->import.buffer->stats[SEA_STAT_CUT_VALUE] += bytes < text->line_bytes;
    text->line[bytes - (bytes && text->line[bytes - 1] == '\r')] = '\0';
    struct sea_ftrace_line line;
    if (parse_line(text->line, &line))
        take_event(text, &line);
    else if (!take_loss(text, text->line) && !is_decoration(skip_spaces(text->line)) && !text->unreadable++)
        text->first_unreadable = text->line_offset;
    text->line_bytes = 0;
    text->line_offset = text->offset;
}

static void feed(struct text *text, const char *bytes, size_t size)
{
    while (size) {
        const char *newline = memchr(bytes, '\n', size);
        size_t length = newline ? (size_t)(newline - bytes) : size;
        if (text->line_bytes < MAX_LINE_BYTES)
            memcpy(text->line + text->line_bytes, bytes, SEA_MIN(length, MAX_LINE_BYTES - text->line_bytes));
        text->line_bytes += length;
        length += newline != NULL;
        text->offset += length;
        bytes += length;
        size -= length;
        if (newline)
            end_line(text);
    }
}

static void finish(struct text *text, const char *path)
{
    struct sea_import_buffer *buffer = text->import.buffer;
    if (text->line_bytes) {
        if (!text->import.is_embedded)
            sea_target_warn(buffer->target, "%s: at byte %" PRIu64 ": the last line has no end, and may be cut short",
                            path, text->line_offset);
        end_line(text);
    }
    if (text->unreadable) {
        sea_target_warn(buffer->target,
                        "%s: at byte %" PRIu64 ": a line is not ftrace's; %" PRIu64 " such lines were left out", path,
                        text->first_unreadable, text->unreadable);
        if (buffer->items)
            sea_buffer_gap(
                buffer, buffer->end_ts,
                &(struct sea_buffered_gap){ NULL, buffer->end_ts, text->unreadable, .reason = "damaged_input" });
    }
    /* Viewers need a process for a thread that has slices. */
    for (struct sea_buffered_stack **stack = sea_map_first(&text->import.threads); stack; stack = sea_map_next(stack)) {
        if ((*stack)->process->is_joined && (*stack)->first_ts != INT64_MAX)
            (*stack)->process = sea_buffer_process(buffer, (*stack)->owner.tid);
        struct sea_process *process = &(*stack)->process->facts;
        if (!process->name && process->pid == (*stack)->owner.tid)
            sea_buffer_rename(&process->name, (*stack)->name);
    }
}

static void release(struct text *text)
{
    sea_map_clear(&text->import.threads);
    free(text);
}

int sea_ftrace_read_text(struct sea_import_buffer *buffer, const char *bytes, size_t size, int64_t base_ns,
                         struct sea_map systems, struct sea_error *error)
{
    struct text *text = SEA_NEW(struct text);
    text->import = (struct sea_ftrace_import){ buffer, .systems = systems, .is_embedded = true };
    text->base_ns = base_ns;
    for (struct sea_buffered_stack *stack = sea_map_first(&buffer->stacks); stack; stack = sea_map_next(stack))
        if (strcmp(stack->kind, "thread") == 0)
            *(struct sea_buffered_stack **)sea_map_find_or_add(&text->import.threads, &stack->owner.tid,
                                                               sizeof(stack->owner.tid), sizeof(stack)) = stack;
    int rc = 0;
    for (size_t at = 0; rc == 0 && at < size; at += BLOCK_BYTES) {
        feed(text, bytes + at, SEA_MIN(size - at, BLOCK_BYTES));
        rc = sea_buffer_step(buffer, 1, error);
    }
    finish(text, "systemTraceEvents");
    release(text);
    return rc;
}

static int read_file(struct sea_import_buffer *buffer, struct sea_input *input, struct sea_error *error)
{
    struct text *text = SEA_NEW(struct text);
    text->import.buffer = buffer;
    text->offset = text->line_offset = input->offset;
    char *block = sea_zalloc(BLOCK_BYTES);
    int rc = 0;
    for (size_t got; rc == 0 && (got = sea_input_read(input, block, BLOCK_BYTES));) {
        feed(text, block, got);
        rc = sea_buffer_step(buffer, sea_input_share_read(input), error);
    }
    if (input->damage) {
        sea_buffer_damage(buffer, input->path, input->offset, input->damage);
        text->line_bytes = 0;
    }
    finish(text, input->path);
    release(text);
    free(block);
    return rc;
}

static bool is_ftrace(const struct sea_input *input)
{
    char *head = sea_strdup(input->head);
    bool found = false;
    for (char *rest = head, *line; !found && (line = strtok_r(rest, "\n", &rest));)
        found = starts_with(line, "# tracer:") || parse_line(line, &(struct sea_ftrace_line){ 0 });
    free(head);
    return found;
}

const struct sea_importer sea_ftrace_importer = {
    .name = "ftrace text",
    .help = "the kernel's trace file, or what 'trace-cmd report -t' prints",
    .recognises = is_ftrace,
    .buffer = read_file,
    .is_read_last = true,
};
