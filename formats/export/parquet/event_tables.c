#include "formats/export/parquet/event_tables.h"

#include "formats/export/parquet/minutes.h"
#include "formats/export/parquet/stack_paths.h"
#include "formats/export/parquet/table.h"
#include "storage/read/enclosing.h"
#include "storage/sql/columns.h"

enum { CACHED_CELLS = 16384 };

enum { MOST_FIELDS = SEA_COUNT(sea_sql_tables->columns) };

/* A label's cell in one column, for one row group. */
struct label_cell {
    uint32_t label, row_group; /* counted from 1 */
    int32_t index;             /* in the dictionary, a line, or -1 for null */
};

struct event_table {
    struct sea_part_table out;
    const struct sea_sql_table *shape;
    size_t field_count;
    enum sea_sql_column stack_source; /* the column that stack_hash, the field after the last, comes from */
    struct label_cell *cells;         /* CACHED_CELLS for each field, and as many for the labels that were seen */

    /* Most labels agree in all but their names. For each field, the cell of the row group's first label, and a bit
     * once another label has differed. */
    uint32_t compared_in, varying;
    struct sea_cell first_cells[MOST_FIELDS];
};

struct sea_event_tables {
    struct sea_part *part;
    struct event_table *tables;
    struct sea_minutes *minutes;
    struct sea_slice_finder *finder;
    struct sea_sql_row *rows;
};

static void open_table(struct event_table *table, struct sea_part *part, const struct sea_sql_table *shape)
{
    *table = (struct event_table){ .shape = shape };
    sea_part_table_open(&table->out, part, shape->name);
    for (const enum sea_sql_column *column = shape->columns; *column; column++, table->field_count++) {
        char *name = sea_strdup(sea_sql_declaration(*column)), *type = strchr(name, ' ');
        if (type)
            *type++ = '\0';
        sea_part_table_add_field(&table->out, name, type);
        if (strcmp(name, "stack_id") == 0 || *column == SEA_SQL_ARG_VALUE)
            table->stack_source = *column;
        free(name);
    }
    if (table->stack_source)
        sea_part_table_add_field(&table->out, "stack_hash", "INTEGER");
    sea_part_table_add_context(&table->out, true, true);
}

struct sea_event_tables *sea_event_tables_open(struct sea_part *part)
{
    struct sea_event_tables *tables = SEA_NEW(struct sea_event_tables);
    tables->part = part;
    for (const struct sea_sql_table *shape = sea_sql_tables; shape->name; shape++)
        open_table(arraddnptr(tables->tables, 1), part, shape);
    tables->minutes = sea_minutes_open(part);
    tables->finder = sea_slice_finder_new(part->reader);
    return tables;
}

void sea_event_tables_close(struct sea_event_tables *tables)
{
    SEA_EACH(table, tables->tables) {
        sea_part_table_close(&table->out);
        free(table->cells);
    }
    sea_minutes_close(tables->minutes);
    sea_slice_finder_free(tables->finder);
    arrfree(tables->tables);
    arrfree(tables->rows);
    free(tables);
}

static bool is_of_label(enum sea_sql_column source)
{
    return source == SEA_SQL_NAME || source == SEA_SQL_DOMAIN || source == SEA_SQL_SYSTEM || source == SEA_SQL_KIND ||
           source == SEA_SQL_SCOPE || source == SEA_SQL_FILE || source == SEA_SQL_LINE;
}

static struct sea_cell look_up(struct event_table *table, size_t field, const struct sea_sql_row *row)
{
    struct sea_part_table *out = &table->out;
    enum sea_sql_column source = table->shape->columns[field];
    struct sea_parquet_column *column = &out->columns[out->fields[field].column];
    if (source != SEA_SQL_KEY || !row->annotation->element)
        return sea_cell_of(column, sea_sql_value(out->part->names, row, source));
    char *key = sea_sql_element_key(out->part->names, row->annotation);
    struct sea_cell cell = sea_cell_of(column, sea_text(key));
    sqlite3_free(key);
    return cell;
}

/* Looks each label's text up once for each row group. */
SEA_HOT struct sea_cell label_cell(struct event_table *table, size_t field, const struct sea_sql_row *row,
                                   uint32_t label)
{
    struct label_cell *known = &table->cells[field * CACHED_CELLS + label % CACHED_CELLS];
    if (known->label != label || known->row_group != table->out.row_groups + 1) {
        struct sea_cell cell = look_up(table, field, row);
        *known = (struct label_cell){ label, table->out.row_groups + 1, cell.is_null ? -1 : (int32_t)cell.value };
    }
    return (struct sea_cell){ (uint32_t)known->index, known->index == -1 };
}

static void compare_label(struct event_table *table, const struct sea_sql_row *row)
{
    bool is_first = table->compared_in != table->out.row_groups + 1;
    table->compared_in = table->out.row_groups + 1;
    table->varying = is_first ? 0 : table->varying;
    for (size_t field = 0; field < table->field_count; field++) {
        if (!is_of_label(table->shape->columns[field]) || table->varying >> field & 1)
            continue;
        struct sea_cell cell = look_up(table, field, row), *first = &table->first_cells[field];
        *first = is_first ? cell : *first;
        table->varying |= (uint32_t)(cell.is_null != first->is_null || cell.value != first->value) << field;
    }
}

static void compare_labels(struct event_table *table, const struct sea_sql_row *rows, size_t count)
{
    if (!table->cells)
        table->cells = sea_zalloc((table->field_count + 1) * CACHED_CELLS * sizeof(*table->cells));
    struct label_cell *seen = table->cells + table->field_count * CACHED_CELLS;
    const struct sea_event *events = rows->batch->events;
    for (size_t i = 0; i < count; i++) {
        struct label_cell now = { events[rows[i].index].label, table->out.row_groups + 1 };
        if (seen[now.label % CACHED_CELLS].label != now.label ||
            seen[now.label % CACHED_CELLS].row_group != now.row_group) {
            seen[now.label % CACHED_CELLS] = now;
            compare_label(table, &rows[i]);
        }
    }
}

static struct sea_cell enclosing_slice(struct sea_event_tables *tables, const struct sea_event *sample)
{
    const struct sea_enclosing_slice *slice = NULL;
    struct sea_error error;
    uint32_t utid = sea_reader_track(tables->part->reader, sample->track)->utid;
    if (!tables->part->has_failed && sea_find_slice(tables->finder, utid, sample->ts, &slice, &error) < 0)
        sea_part_fail(tables->part, "%s", error.text);
    return slice && !tables->part->has_failed ? (struct sea_cell){ slice->id } : SEA_NULL_CELL;
}

/* A new column takes the default case. Most others are shortcuts for the columns of slices, which are most rows. */
static void put_field(struct sea_event_tables *tables, struct event_table *table, size_t field,
                      const struct sea_sql_row *rows, size_t count)
{
#define EVENT (&events[rows[i].index])
#define PUT_EACH(...) SEA_PARQUET_ADD_EACH(column, i, count, ((struct sea_cell){ __VA_ARGS__ }))
    struct sea_part_table *out = &table->out;
    struct sea_parquet_column *column = &out->columns[out->fields[field].column];
    const struct sea_event *events = rows->batch->events;
    int64_t first_id = rows->batch->first_id;
    enum sea_sql_column source = table->shape->columns[field];
    if (is_of_label(source)) {
        if (table->varying >> field & 1)
            SEA_PARQUET_ADD_EACH(column, i, count, label_cell(table, field, &rows[i], EVENT->label))
        else
            sea_parquet_repeat(column, table->first_cells[field], count);
        return;
    }
    switch (source) {
    case SEA_SQL_UPID:
    case SEA_SQL_UTID:
    case SEA_SQL_PID:
    case SEA_SQL_TID:
        sea_parquet_repeat(column, sea_cell_of(column, sea_sql_value(out->part->reader, rows, source)), count);
        break;
    case SEA_SQL_KEY:
        SEA_PARQUET_ADD_EACH(column, i, count,
                             rows[i].annotation->element
                                 ? look_up(table, field, &rows[i])
                                 : label_cell(table, field, &rows[i], rows[i].annotation->label))
        break;
    case SEA_SQL_ENCLOSING_ID:
        SEA_PARQUET_ADD_EACH(column, i, count, enclosing_slice(tables, EVENT))
        break;
    case SEA_SQL_ID:
    case SEA_SQL_EVENT_ID:
        PUT_EACH(first_id + (int64_t)rows[i].index)
        break;
    case SEA_SQL_TS:
        PUT_EACH(EVENT->ts)
        break;
    case SEA_SQL_DUR:
        PUT_EACH(EVENT->dur)
        break;
    case SEA_SQL_DEPTH:
        PUT_EACH(EVENT->depth)
        break;
    case SEA_SQL_PARENT_ID:
        PUT_EACH(EVENT->parent_id, !EVENT->parent_id)
        break;
    case SEA_SQL_TRACK_ID:
        PUT_EACH(EVENT->track)
        break;
    case SEA_SQL_INCOMPLETE:
        SEA_PARQUET_ADD_EACH(column, i, count, EVENT->incomplete ? look_up(table, field, &rows[i]) : SEA_NULL_CELL)
        break;
    default:
        for (size_t i = 0; i < count; i++)
            sea_part_table_put(out, field, sea_sql_value(out->part->reader, &rows[i], source));
    }
}

static void put_stack_hashes(struct sea_event_tables *tables, struct event_table *table, const struct sea_sql_row *rows,
                             size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct sea_value id = sea_sql_value(tables->part->reader, &rows[i], table->stack_source);
        bool is_stack = id.type == (table->stack_source == SEA_SQL_ARG_VALUE ? SEA_STACK : SEA_INT);
        sea_part_table_put(&table->out, table->field_count,
                           sea_stack_hash(tables->part->paths, is_stack ? id.integer : 0));
    }
}

static uint32_t upid_of(const struct sea_part *part, const struct sea_batch *batch)
{
    return sea_reader_track(part->reader, sea_track_of(batch->first_id))->upid;
}

/* Adds `tables->rows`, which are of one batch, a day at a time. */
static void put_rows(struct sea_event_tables *tables, struct event_table *table)
{
    const struct sea_sql_row *rows = tables->rows, *end = rows + arrlen(rows);
    for (size_t count; rows < end; rows += count) {
        const struct sea_event *events = rows->batch->events;
        int64_t first_ts = events[rows->index].ts;
        struct sea_window day = sea_part_table_begin_rows(&table->out, first_ts, upid_of(tables->part, rows->batch));
        for (count = 1; rows + count < end; count++)
            if (events[rows[count].index].ts < day.from || events[rows[count].index].ts > day.to)
                break;
        struct sea_parquet_column *time = &table->out.columns[table->out.time_column];
        int64_t offset_ns = tables->part->wall_offset_ns;
        SEA_PARQUET_ADD_EACH(time, i, count, sea_time_cell(EVENT->ts + offset_ns))
        compare_labels(table, rows, count);
        for (size_t field = 0; field < table->field_count; field++)
            put_field(tables, table, field, rows, count);
        if (table->stack_source)
            put_stack_hashes(tables, table, rows, count);
        sea_part_table_end_rows(&table->out, count);
    }
    sea_array_clear(tables->rows);
}

/* From the annotation `number` to the event's last. */
static void list_annotations(struct sea_sql_row **rows, const struct sea_sql_table *shape, struct sea_sql_row row,
                             uint32_t number)
{
    for (; (row.annotation = sea_batch_annotation(row.batch, number)); number = row.annotation->next)
        if (row.annotation->type == shape->annotation_type)
            arrput(*rows, row);
}

void sea_event_tables_add(struct sea_event_tables *tables, const struct sea_batch *batch, size_t first, size_t end)
{
    unsigned types = 0;
    for (size_t i = first; i < end; i++)
        types |= SEA_TYPE_BIT(batch->events[i].type);
    SEA_EACH(table, tables->tables) {
        const struct sea_sql_table *shape = table->shape;
        if (table->out.is_left_out || !(shape->types & types) ||
            (shape->has_annotations && !arrlen(batch->annotations)))
            continue;
        if (shape->has_annotations) {
            for (size_t i = first; i < end; i++)
                if (batch->events[i].first_annotation && (shape->types & SEA_TYPE_BIT(batch->events[i].type)))
                    list_annotations(&tables->rows, shape, (struct sea_sql_row){ batch, i },
                                     batch->events[i].first_annotation);
        } else {
            size_t count = 0;
            arrsetcap(tables->rows, end - first);
            for (size_t i = first; i < end; i++) {
                tables->rows[count] = (struct sea_sql_row){ batch, i };
                count += shape->types >> batch->events[i].type & 1;
            }
            arrsetlen(tables->rows, count);
        }
        put_rows(tables, table);
    }
    sea_minutes_add(tables->minutes, upid_of(tables->part, batch), batch->events + first, end - first);
}

/* The slice's row cannot change any more, so a flow tells of its parent. */
static void put_parent(struct sea_part_table *flows, const struct sea_batch *batch, size_t index)
{
    const struct sea_event *event = &batch->events[index];
    sea_part_table_begin_rows(flows, event->ts, upid_of(flows->part, batch));
    sea_part_table_put(flows, 0, sea_int_or_null(event->parent_id));
    sea_part_table_put(flows, 1, sea_int(batch->first_id + (int64_t)index));
    sea_part_table_put(flows, 2, sea_text("parent"));
    sea_part_table_put_time(flows, event->ts);
    sea_part_table_end_rows(flows, 1);
}

void sea_event_tables_add_late(struct sea_event_tables *tables, const struct sea_batch *batch, size_t index,
                               int64_t count, bool has_new_parent)
{
    const struct sea_event *event = &batch->events[index];
    uint32_t first = event->first_annotation;
    for (uint32_t number = first; number; number = sea_batch_annotation(batch, number)->next)
        if (count-- <= 0)
            first = sea_batch_annotation(batch, first)->next;
    SEA_EACH(table, tables->tables) {
        const struct sea_sql_table *shape = table->shape;
        if (table->out.is_left_out || !shape->has_annotations || !(shape->types & SEA_TYPE_BIT(event->type)))
            continue;
        list_annotations(&tables->rows, shape, (struct sea_sql_row){ batch, index }, first);
        put_rows(tables, table);
        if (has_new_parent && shape->annotation_type == SEA_ANNOTATION_FLOW)
            put_parent(&table->out, batch, index);
    }
}
