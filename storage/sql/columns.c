#include "storage/sql/columns.h"

#include "base/buffer.h"

#define C(id) SEA_SQL_##id
#define WHOSE C(UPID), C(UTID), C(PID), C(TID)
#define NOTED (SEA_TYPE_BIT(SEA_SLICE) | SEA_TYPE_BIT(SEA_INSTANT))

const struct sea_sql_table sea_sql_tables[] = {
    { "slice", SEA_TYPE_BIT(SEA_SLICE),
      .columns = { C(ID), C(TS), C(DUR), C(NAME), C(DOMAIN), C(KIND), C(DEPTH), C(PARENT_ID), C(INCOMPLETE),
                   C(TRACK_ID), WHOSE, C(FILE), C(LINE) } },
    { "instant", SEA_TYPE_BIT(SEA_INSTANT),
      .columns = { C(ID), C(TS), C(NAME), C(DOMAIN), C(SCOPE), C(TRACK_ID), WHOSE } },
    { "counter", SEA_TYPE_BIT(SEA_COUNTER),
      .columns = { C(TS), C(NAME), C(DOMAIN), C(COUNTER_VALUE), C(TRACK_ID), C(UPID), C(PID) } },
    { "arg", NOTED | SEA_TYPE_BIT(SEA_KERNEL), true, SEA_ANNOTATION_ARG, { C(EVENT_ID), C(KEY), C(ARG_VALUE) } },
    { "flow", NOTED, true, SEA_ANNOTATION_FLOW, { C(FROM_ID), C(TO_ID), C(FLOW_KIND) } },
    { "heap", SEA_TYPE_BIT(SEA_HEAP),
      .columns = { C(TS), C(NAME), C(DOMAIN), C(ADDRESS), C(BYTES), C(SLICE_ID), C(STACK_ID), WHOSE } },
    { "sched", SEA_TYPE_BIT(SEA_SCHED),
      .columns = { C(TS), C(DUR), C(CPU), C(END_STATE), WHOSE, C(PRIORITY), C(NEXT_UTID), C(INCOMPLETE) } },
    { "thread_state", SEA_THREAD_STATE_TYPES,
      .columns = { C(TS), C(DUR), C(STATE), C(CPU), C(CAUSE), C(WAKER_UTID), C(PREEMPTER_UTID), C(INCOMPLETE),
                   WHOSE } },
    { "kernel_event", SEA_TYPE_BIT(SEA_KERNEL), .columns = { C(ID), C(TS), C(SYSTEM), C(NAME), C(CPU), WHOSE } },
    { "sample", SEA_TYPE_BIT(SEA_SAMPLE), .columns = { C(TS), C(WEIGHT), C(STACK_ID), C(ENCLOSING_ID), WHOSE } },
    { "blocked_sample", SEA_TYPE_BIT(SEA_BLOCKED_SAMPLE),
      .columns = { C(TS), C(DUR), C(STACK_ID), C(ENCLOSING_ID), WHOSE } },
    { 0 },
};

const char *sea_sql_declaration(enum sea_sql_column column)
{
#define AS_DECLARATION(id, declaration) declaration,
    static const char *const declarations[] = { NULL, SEA_SQL_COLUMNS(AS_DECLARATION) };
    return declarations[column];
}

int sea_sql_type(enum sea_sql_column column)
{
    const char *type = strchr(sea_sql_declaration(column), ' ');
    return !type ? 0 : strcmp(type, " TEXT") == 0 ? SQLITE_TEXT : SQLITE_INTEGER;
}

int sea_sql_add_table(sqlite3 *db, const char *name, const enum sea_sql_column *columns,
                      const struct sea_vtab_kind *kind, struct sea_reader *reader, const void *context,
                      struct sea_error *error)
{
    char *text = NULL;
    bool has_end = false;
    for (; *columns; columns++) {
        /* SQLite takes min() for an order only on a column that cannot be null. */
        sea_append_format(&text, "%s%s%s", text ? ", " : "", sea_sql_declaration(*columns),
                          *columns == SEA_SQL_TS ? " NOT NULL" : "");
        has_end |= *columns == SEA_SQL_DUR;
    }
    if (has_end)
        sea_append_format(&text, ", %s", sea_sql_declaration(SEA_SQL_END));
    arrput(text, '\0');
    int rc = sea_vtab_add(db, name, text, kind, reader, context, error);
    arrfree(text);
    return rc;
}

static void give(sqlite3_context *result, struct sea_value value)
{
    if (value.type == SEA_NULL)
        sqlite3_result_null(result);
    else if (value.type == SEA_REAL)
        sqlite3_result_double(result, value.real);
    else if (value.type == SEA_TEXT)
        sqlite3_result_text(result, value.text, (int)value.bytes, SQLITE_TRANSIENT);
    else if (value.type == SEA_BLOB)
        sqlite3_result_blob(result, value.text, (int)value.bytes, SQLITE_TRANSIENT);
    else if (value.type == SEA_UINT &&
             value.bits > INT64_MAX) /* SQLite has no such integer, and a real would round it */
        sqlite3_result_text(result, sqlite3_mprintf("%llu", (unsigned long long)value.bits), -1, sqlite3_free);
    else
        sqlite3_result_int64(result, value.integer);
}

static struct sea_value of_label(const struct sea_label_info *label, enum sea_sql_column column)
{
    switch (column) {
    case SEA_SQL_DOMAIN:
    case SEA_SQL_SYSTEM:
        return sea_text(label->domain);
    case SEA_SQL_KIND:
    case SEA_SQL_SCOPE:
        return sea_text(label->kind);
    case SEA_SQL_FILE:
        return sea_text(label->file);
    case SEA_SQL_LINE:
        return sea_int_or_null(label->line);
    default:
        return sea_text(label->name);
    }
}

static struct sea_value of_track(const struct sea_track_info *track, enum sea_sql_column column)
{
    switch (column) {
    case SEA_SQL_UPID:
        return sea_int_or_null(track->upid);
    case SEA_SQL_UTID:
        return sea_int_or_null(track->utid);
    case SEA_SQL_PID:
        return sea_int_or_null(track->pid);
    default:
        return sea_int_or_null(track->tid);
    }
}

static struct sea_value of_kernel(struct sea_reader *reader, const struct sea_event *event,
                                  const struct sea_kernel_detail *detail, enum sea_sql_column column)
{
    switch (column) {
    case SEA_SQL_CPU:
        return event->type == SEA_OFF_CPU ? sea_text(NULL) : sea_int(detail->cpu);
    case SEA_SQL_STATE:
        return sea_text(sea_state_name(detail->state));
    case SEA_SQL_END_STATE:
        return sea_text(sea_state_name(detail->end_state));
    case SEA_SQL_CAUSE:
        return sea_text(sea_cause_name(detail->cause));
    case SEA_SQL_PRIORITY:
        return sea_int(detail->priority);
    default: {
        enum sea_sql_column role = event->type == SEA_SCHED         ? SEA_SQL_NEXT_UTID
                                   : detail->cause == SEA_PREEMPTED ? SEA_SQL_PREEMPTER_UTID
                                                                    : SEA_SQL_WAKER_UTID;
        return sea_int_or_null(column == role && detail->peer ? sea_reader_track(reader, detail->peer)->utid : 0);
    }
    }
}

struct sea_value sea_sql_value(struct sea_reader *reader, const struct sea_sql_row *row, enum sea_sql_column column)
{
    const struct sea_event *event = &row->batch->events[row->index];
    switch (column) {
    case SEA_SQL_ID:
    case SEA_SQL_EVENT_ID:
    case SEA_SQL_TO_ID:
        return sea_int(row->batch->first_id + (int64_t)row->index);
    case SEA_SQL_TS:
        return sea_int(event->ts);
    case SEA_SQL_END:
        return sea_int(sea_event_end(event));
    case SEA_SQL_DUR:
    case SEA_SQL_BYTES:
    case SEA_SQL_WEIGHT:
        return sea_int(event->dur);
    case SEA_SQL_NAME:
    case SEA_SQL_DOMAIN:
    case SEA_SQL_SYSTEM:
    case SEA_SQL_KIND:
    case SEA_SQL_SCOPE:
    case SEA_SQL_FILE:
    case SEA_SQL_LINE:
        return of_label(sea_reader_label(reader, event->label), column);
    case SEA_SQL_DEPTH:
        return sea_int(event->depth);
    case SEA_SQL_PARENT_ID:
    case SEA_SQL_SLICE_ID:
        return sea_int_or_null(event->parent_id);
    case SEA_SQL_INCOMPLETE:
        return sea_text(sea_incomplete_name(event->incomplete));
    case SEA_SQL_TRACK_ID:
        return sea_int(event->track);
    case SEA_SQL_UPID:
    case SEA_SQL_UTID:
    case SEA_SQL_PID:
    case SEA_SQL_TID:
        return of_track(sea_reader_track(reader, sea_track_of(row->batch->first_id)), column);
    case SEA_SQL_COUNTER_VALUE:
        return (struct sea_value){ event->value_type, .bits = event->bits };
    case SEA_SQL_KEY:
    case SEA_SQL_FLOW_KIND:
        return sea_text(sea_reader_label(reader, row->annotation->label)->name);
    case SEA_SQL_ARG_VALUE:
        return row->annotation->value;
    case SEA_SQL_FROM_ID:
        return sea_int(row->annotation->from.id);
    case SEA_SQL_ADDRESS:
        return (struct sea_value){ SEA_UINT, .bits = row->batch->heap[event->detail].address };
    case SEA_SQL_STACK_ID:
        return sea_int_or_null(event->type == SEA_HEAP ? row->batch->heap[event->detail].stack : event->stack);
    default:
        return of_kernel(reader, event, sea_batch_kernel(row->batch, event), column);
    }
}

char *sea_sql_element_key(struct sea_reader *reader, const struct sea_annotation *arg)
{
    return sqlite3_mprintf("%s[%u]", sea_reader_label(reader, arg->label)->name, arg->element - 1);
}

void sea_sql_give(sqlite3_context *result, struct sea_reader *reader, const struct sea_sql_row *row,
                  enum sea_sql_column column)
{
    if (column == SEA_SQL_KEY && row->annotation->element)
        sqlite3_result_text(result, sea_sql_element_key(reader, row->annotation), -1, sqlite3_free);
    else
        give(result, sea_sql_value(reader, row, column));
}
