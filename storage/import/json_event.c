/* What each phase of a Chrome trace event means. */
#include "storage/import/json.h"

#include "base/units.h"

#include <math.h>
#include <stdio.h>

#define HAS(name) (json->event.members[SEA_MEMBER_##name] != 0)
#define TEXT(name) (json->event.text + json->event.members[SEA_MEMBER_##name]) /* "" if it is absent */

enum { MADE_UP_IDS = 1 << 22, MAX_FRAMES = 1024 };

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

/* Not through a double, which has too few digits for nanoseconds since boot. */
static bool parse_microseconds(const char *text, int64_t *ns)
{
    const char *at = text + (*text == '-');
    int64_t value = 0;
    if (!is_digit(*at))
        return false;
    for (; is_digit(*at) && value < INT64_MAX / 20000; at++)
        value = value * 10 + (*at - '0');
    if (*at == '.')
        at++;
    else if (*at)
        value = -1;
    for (int decimals = 0; value >= 0 && decimals < 3; decimals++)
        value = value * 10 + (is_digit(*at) ? *at++ - '0' : 0);
    bool rounds_up = *at >= '5';
    while (is_digit(*at))
        at++;
    if (value >= 0 && !*at) {
        *ns = *text == '-' ? -value - rounds_up : value + rounds_up;
        return true;
    }
    char *end;
    long double real = strtold(text, &end) * 1000;
    if (*end || !(fabsl(real) < 0x1p62L))
        return false;
    *ns = llroundl(real);
    return true;
}

/* Times since 1970 are too large for a session, which then counts from the first one's second. */
static bool read_time(struct sea_json_import *json, int64_t *ts)
{
    if (!parse_microseconds(TEXT(ts), ts))
        return false;
    if (!json->has_base && *ts > SEA_MAX_TIME) {
        json->base_ns = -(*ts - *ts % SEA_NS_PER_SECOND);
        sea_clock_relate(&json->stage->clock, SEA_WALL, -json->base_ns, 0);
        json->has_base = true;
    }
    return !__builtin_add_overflow(*ts, json->base_ns, ts) && *ts > -SEA_MAX_TIME && *ts < SEA_MAX_TIME;
}

void sea_json_take_fact(struct sea_json_import *json, const char *key, const char *text)
{
    struct sea_stage *stage = json->stage;
    struct sea_input_clock *clock = &stage->clock;
    int64_t number = strtoll(text, NULL, 10);
    if (strcmp(key, "seatrace") == 0) {
        json->is_own = true;
    } else if (strcmp(key, "start_ns") == 0 && !stage->items) {
        json->base_ns = stage->start_ts = sea_clamp_time(number);
        stage->end_ts = SEA_MAX(stage->end_ts, stage->start_ts);
        json->has_base = true;
    } else if (strcmp(key, "end_ns") == 0) {
        stage->end_ts = SEA_MAX(stage->end_ts, sea_clamp_time(number));
    } else if ((strcmp(key, "start_wall_ns") == 0 || strcmp(key, "baseTimeNanoseconds") == 0) && number > SEA_MAX_TIME) {
        sea_clock_relate(clock, SEA_WALL, number, json->base_ns);
    } else if (strcmp(key, "clock") == 0) {
        sea_clock_set_name(clock, text);
    } else if (strcmp(key, "clock-domain") == 0 && strcmp(text, "LINUX_CLOCK_MONOTONIC") == 0 && !json->base_ns) {
        sea_clock_set_name(clock, "CLOCK_MONOTONIC");
    } else if (strcmp(key, "boot_id") == 0) {
        snprintf(clock->boot_id, sizeof(clock->boot_id), "%s", text);
    } else if (strcmp(key, "host") == 0) {
        snprintf(clock->host, sizeof(clock->host), "%s", text);
    }
}

/* Some writers put a name where the number belongs. It gets a number above those of Linux. */
static int64_t number_for(struct sea_json_import *json, const char *text, bool *is_name)
{
    const char *digits = text + (*text == '-'), *at = digits;
    int64_t number = 0;
    for (; is_digit(*at) && number <= INT32_MAX; at++)
        number = number * 10 + (*at - '0');
    *is_name = *at || number > INT32_MAX;
    if (!*is_name)
        return digits == text ? number : -number;
    int64_t *made_up = sea_map_find_or_add(&json->numbers, text, strlen(text), sizeof(*made_up));
    if (!*made_up)
        *made_up = 4 * MADE_UP_IDS + (int64_t)sea_map_count(&json->numbers);
    return *made_up;
}

static struct sea_staged_process *find_process(struct sea_json_import *json, int64_t *pid)
{
    bool is_name;
    struct sea_staged_process *process = sea_stage_process(json->stage, *pid = number_for(json, TEXT(pid), &is_name));
    if (is_name && !process->facts.name)
        sea_stage_rename(&process->facts.name, TEXT(pid));
    return process;
}

static struct sea_staged_line *find_line(struct sea_json_import *json)
{
    bool pid_is_name, tid_is_name;
    int64_t pid = number_for(json, TEXT(pid), &pid_is_name), tid = number_for(json, TEXT(tid), &tid_is_name);
    size_t lines = sea_map_count(&json->stage->lines);
    struct sea_staged_line *line = sea_stage_line(json->stage, pid, tid);
    if (sea_map_count(&json->stage->lines) == lines)
        return line;
    find_process(json, &pid);
    if (tid_is_name)
        sea_stage_rename(&line->name, TEXT(tid));
    if (json->is_own) /* every other track has a thread_name */
        line->kind = "process";
    return line;
}

static const char *arg_text(const struct sea_json_import *json, const char *key)
{
    SEA_EACH(arg, json->event.args)
        if (arg->value.type != SEA_NULL && strcmp(json->event.text + arg->key, key) == 0)
            return json->event.text + arg->text;
    return NULL;
}

static int64_t arg_number(const struct sea_json_import *json, const char *key, int64_t otherwise)
{
    const char *text = arg_text(json, key);
    return text ? strtoll(text, NULL, 10) : otherwise;
}

static void name_process(struct sea_json_import *json)
{
    struct sea_process *facts = &find_process(json, &(int64_t){ 0 })->facts;
    sea_stage_rename(&facts->name, arg_text(json, arg_text(json, "comm") ? "comm" : "name"));
    if (!json->is_own)
        return;
    const char *const keys[] = { "cmdline", "host", "cgroup", "unit" };
    char **texts[] = { &facts->cmdline, &facts->host, &facts->cgroup, &facts->unit };
    for (size_t i = 0; i < SEA_COUNT(keys); i++)
        sea_stage_rename(texts[i], arg_text(json, keys[i]));
    facts->ns_pid = facts->pid = (int32_t)arg_number(json, "pid", facts->pid);
    facts->uid = (uint32_t)arg_number(json, "uid", facts->uid);
    facts->rank = (int32_t)arg_number(json, "rank", -1);
}

static void name_thread(struct sea_json_import *json)
{
    struct sea_staged_line *line = find_line(json);
    const char *kind = json->is_own ? arg_text(json, "kind") : NULL;
    line->kind = !kind ? "thread" : strcmp(kind, "custom") == 0 ? "custom" : strcmp(kind, "process") == 0 ? "process" : "thread";
    sea_stage_rename(&line->name, arg_text(json, kind && arg_text(json, "track") ? "track" : "name"));
    if (!kind)
        return;
    sea_stage_rename(&line->group_name, arg_text(json, "group"));
    line->owner.tid = (int32_t)arg_number(json, "tid", line->owner.tid);
}

/* Seatrace writes a stack as an array of "name (file:line)". Returns its last element. */
static const struct sea_json_arg *stage_stack(struct sea_json_import *json, const struct sea_json_arg *arg)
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
        symbols[count++] = sea_stage_symbol(json->stage, &symbol);
    }
    struct sea_value stack = { SEA_STACK, .bits = sea_writer_stack(json->stage->writer, symbols, count) };
    sea_stage_arg(json->stage, "stack", 0, stack);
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
    if (end - arg >= 2 && strcmp(text + arg[0].key, "source_file") == 0 && strcmp(text + arg[1].key, "source_line") == 0) {
        source->file = text + arg[0].text;
        source->line = (uint32_t)arg[1].value.bits;
        arg += 2;
    }
    if (arg == end || strcmp(text + arg->key, "incomplete") != 0)
        return arg;
    for (uint8_t ends = SEA_NO_BEGIN; ends <= (SEA_NO_BEGIN | SEA_NO_END); ends++) {
        if (strcmp(text + arg->text, sea_incomplete_name(ends)) == 0) {
            item->flags |= ends;
            return arg + 1;
        }
    }
    return arg;
}

static const char *domain_of(const struct sea_json_import *json)
{
    return HAS(cat) && !(json->is_own && HAS(domain)) ? TEXT(cat) : NULL;
}

static const char *kind_of(const struct sea_json_import *json, const char *otherwise)
{
    return json->is_own && HAS(kind) ? TEXT(kind) : otherwise;
}

/* Gives the item its label, and stages its arguments. */
static void describe(struct sea_json_import *json, struct sea_item *item, const char *kind)
{
    struct sea_symbol source = { HAS(name) ? TEXT(name) : "(unnamed)" };
    const struct sea_json_arg *arg = json->event.args;
    if (json->is_own && arrlenu(arg))
        arg = take_own_args(json, item, &source);
    item->label = sea_writer_label(json->stage->writer, source.name, domain_of(json), kind_of(json, kind),
                                   source.file ? sea_stage_symbol(json->stage, &source) : 0);
    for (; arg && arg < json->event.args + arrlenu(json->event.args); arg++) {
        char *key = json->event.text + arg->key;
        struct sea_value value = arg->value;
        if (value.type == SEA_TEXT)
            value.text = json->event.text + arg->text;
        if (json->is_own)
            drop_repeat_number(key);
        if (json->is_own && arg->element == 1 && value.type == SEA_TEXT && strcmp(key, "stack") == 0)
            arg = stage_stack(json, arg);
        else
            sea_stage_arg(json->stage, key, arg->element, value);
    }
}

static uint64_t hash_of(uint64_t seed, const char *text)
{
    return sea_stage_hash(seed, text, strlen(text));
}

/* Without id2, an id holds within its process for slices and everywhere for flows. */
static uint64_t key_of(const struct sea_json_import *json, const char *family, bool is_local)
{
    is_local = HAS(local) || (is_local && !HAS(global));
    uint64_t key = hash_of(hash_of(hash_of(0, family), TEXT(scope)), is_local ? TEXT(pid) : "");
    return hash_of(key, HAS(local) ? TEXT(local) : HAS(global) ? TEXT(global) : TEXT(id));
}

/* Seatrace names an event only where the count from the one before would be wrong. */
static uint64_t next_identity(struct sea_json_import *json)
{
    if (!json->is_own)
        return 0;
    return json->last_identity = HAS(event) ? strtoull(TEXT(event), NULL, 10) : json->last_identity + 1;
}

static bool is_set(const char *text)
{
    return *text && strcmp(text, "0") != 0;
}

static void put_event(struct sea_json_import *json, struct sea_item *item, enum sea_item_type type, bool is_open)
{
    struct sea_stage *stage = json->stage;
    item->type = (uint8_t)type;
    item->identity = next_identity(json);
    if (is_open)
        sea_stage_begin(stage, item);
    else
        sea_stage_put(stage, item);
    struct sea_item after = { { item->at.ts, item->at.tie }, .line = item->line, .identity = item->identity };
    if (json->is_own && HAS(parent)) {
        after.type = SEA_ITEM_LINK;
        after.flags = SEA_LINK_IS_PARENT;
        after.key = strtoull(TEXT(parent), NULL, 10);
        sea_stage_put(stage, &after);
    } else if (HAS(bind_id)) {
        after.type = SEA_ITEM_FLOW;
        after.flags = (uint8_t)((is_open ? 0 : SEA_KEEPS_ORDER) | (is_set(TEXT(flow_in)) ? SEA_FLOW_IN : 0) |
                                (is_set(TEXT(flow_out)) ? SEA_FLOW_OUT : 0));
        after.key = hash_of(0, TEXT(bind_id));
        after.label = sea_writer_label(stage->writer, "flow", NULL, NULL, 0);
        sea_stage_put(stage, &after);
    }
}

static void take_complete(struct sea_json_import *json, struct sea_item *item)
{
    int64_t duration;
    if (parse_microseconds(TEXT(dur), &duration) && duration != -1000) { /* Perfetto's way to say "unfinished" */
        item->end_ts = item->at.ts + sea_clamp_time(duration);
    } else {
        item->end_ts = SEA_MAX_TIME;
        item->flags = SEA_NO_END;
    }
    if (json->is_own) {
        item->flags |= SEA_KEEPS_ORDER;
        item->least_depth = strtoull(TEXT(depth), NULL, 10);
    }
    describe(json, item, "task");
    put_event(json, item, SEA_ITEM_SLICE, false);
}

static void take_span_part(struct sea_json_import *json, struct sea_item *item, bool is_end, const char *kind,
                           const char *family)
{
    describe(json, item, kind);
    item->key = key_of(json, json->is_own ? "" : family, true);
    item->track = sea_stage_track(json->stage, item->line->process, kind_of(json, kind), domain_of(json), 0);
    item->type = SEA_ITEM_SPAN_END;
    if (is_end)
        sea_stage_put(json->stage, item);
    else
        put_event(json, item, SEA_ITEM_SPAN_BEGIN, false);
}

/* Each argument is a series of its own. */
static void take_counter(struct sea_json_import *json, struct sea_item *item)
{
    struct sea_stage *stage = json->stage;
    const char *id = json->is_own ? "" : TEXT(id);
    next_identity(json);
    stage->oddities[SEA_ODD_MALFORMED] += !arrlenu(json->event.args);
    SEA_EACH(arg, json->event.args) {
        const char *key = json->event.text + arg->key;
        struct sea_value value = arg->value.type == SEA_TEXT ? sea_parse_number(json->event.text + arg->text) : arg->value;
        if (value.type == SEA_NULL) {
            stage->oddities[SEA_ODD_MALFORMED]++;
            continue;
        }
        bool is_plain = arrlenu(json->event.args) == 1 && (strcmp(key, "value") == 0 || strcmp(key, TEXT(name)) == 0);
        char *joined = is_plain && !*id ? NULL
                                        : sea_asprintf("%s%s%s%s%s", TEXT(name), *id ? " " : "", id,
                                                       is_plain ? "" : " ", is_plain ? "" : key);
        const char *name = joined ? joined : TEXT(name);
        item->label = sea_writer_label(stage->writer, name, domain_of(json), "counter", 0);
        item->track = sea_stage_track(stage, item->line->process, "counter", name, hash_of(item->label, TEXT(id)));
        item->type = SEA_ITEM_COUNTER;
        item->value_type = (uint8_t)value.type;
        item->bits = value.bits;
        sea_stage_put(stage, item);
        free(joined);
    }
}

/* Seatrace writes a flow's two ends together, the earlier first, and names the events. */
static void take_own_flow(struct sea_json_import *json, struct sea_item *item, char phase)
{
    item->identity = strtoull(TEXT(event), NULL, 10);
    if (phase == 's') {
        json->flow = *item;
        return;
    }
    const struct sea_item *from = is_set(TEXT(reversed)) ? item : &json->flow, *to = from == item ? &json->flow : item;
    sea_stage_put(json->stage, &(struct sea_item){ { to->at.ts }, .end_ts = from->at.ts, item->line, .key = from->identity,
                                                   to->identity, item->label, .type = SEA_ITEM_LINK,
                                                   .flags = SEA_LINK_HAS_TIMES });
}

static void take_flow(struct sea_json_import *json, struct sea_item *item, char phase)
{
    item->label = sea_writer_label(json->stage->writer, HAS(name) ? TEXT(name) : "flow", NULL, NULL, 0);
    if (json->is_own && HAS(event)) {
        take_own_flow(json, item, phase);
        return;
    }
    item->type = SEA_ITEM_FLOW;
    item->key = key_of(json, TEXT(cat), false);
    item->flags = (uint8_t)((phase != 's' ? SEA_FLOW_IN : 0) | (phase != 'f' ? SEA_FLOW_OUT : 0) |
                            (phase == 'f' && *TEXT(bp) != 'e' ? SEA_FLOW_TO_NEXT : 0));
    sea_stage_put(json->stage, item);
}

static bool take_own_gap(struct sea_json_import *json, char phase, int64_t ts)
{
    if (strcmp(TEXT(cat), "seatrace") != 0)
        return false;
    bool is_stall = strcmp(TEXT(name), "waited for the daemon") == 0;
    if (!is_stall && strcmp(TEXT(name), "lost events") != 0)
        return false;
    if (phase != 'e') {
        const char *reason = arg_text(json, "reason");
        json->gap = (struct sea_staged_gap){ phase == 'b' ? find_process(json, &(int64_t){ 0 }) : NULL,
                                             .events = (uint64_t)arg_number(json, "events", -1),
                                             (int32_t)arg_number(json, "tid", 0), is_stall };
        snprintf(json->gap.reason, sizeof(json->gap.reason), "%s", reason ? reason : "");
        json->gap_ts = ts;
    }
    json->gap.end_ts = ts;
    if (phase != 'b')
        sea_stage_gap(json->stage, json->gap_ts, &json->gap);
    return true;
}

static void take_timed(struct sea_json_import *json, struct sea_item *item, char phase)
{
    char scope = *TEXT(s);
    switch (phase) {
    case 'X':
        take_complete(json, item);
        break;
    case 'B':
        describe(json, item, "task");
        put_event(json, item, SEA_ITEM_SLICE, true);
        break;
    case 'E':
        describe(json, item, "task");
        sea_stage_end(json->stage, item);
        break;
    case 'b':
    case 'e':
        take_span_part(json, item, phase == 'e', "overlapped", TEXT(cat));
        break;
    case 'S':
    case 'F':
        take_span_part(json, item, phase == 'F', "overlapped", TEXT(name));
        break;
    case 'N':
    case 'D':
        take_span_part(json, item, phase == 'D', "object", "\1object");
        break;
    case 'C':
        take_counter(json, item);
        break;
    case 's':
    case 't':
    case 'f':
        take_flow(json, item, phase);
        break;
    default:
        describe(json, item, phase == 'O' ? "snapshot" : scope == 'g' ? "global" : scope == 'p' ? "process" : "thread");
        put_event(json, item, SEA_ITEM_INSTANT, false);
    }
}

void sea_json_take_event(struct sea_json_import *json)
{
    char phase = *TEXT(ph);
    struct sea_item item = { 0 };
    if (phase == 'M') {
        if (strcmp(TEXT(name), "process_name") == 0)
            name_process(json);
        else if (strcmp(TEXT(name), "thread_name") == 0)
            name_thread(json);
    } else if (!phase || !strchr("XBEbeCiIstfSFNDOnTpR", phase)) {
        json->stage->oddities[SEA_ODD_UNSUPPORTED] += arrlenu(json->event.text) > 1; /* many writers end with {} */
    } else if (!read_time(json, &item.at.ts)) {
        json->stage->oddities[SEA_ODD_MALFORMED]++;
    } else if (json->is_own && strcmp(TEXT(kind), SEA_KERNEL_TRACK) == 0) { /* the ftrace text has it too */
        size_t bytes = strlen(TEXT(cat)) + 1;
        if (!sea_map_find(&json->systems, TEXT(name), strlen(TEXT(name))))
            memcpy(sea_map_add(&json->systems, TEXT(name), strlen(TEXT(name)), bytes), TEXT(cat), bytes);
    } else if (!json->is_own || !(strcmp(TEXT(kind), "flow") == 0 || take_own_gap(json, phase, item.at.ts))) {
        item.line = find_line(json);
        take_timed(json, &item, phase);
    }
}
