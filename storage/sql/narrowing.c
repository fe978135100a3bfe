#include "storage/sql/narrowing.h"

#include "base/memory.h"

/* A plan's letters for a parameter are its subject, its test and its column. Only an index can use OTHER. */
enum subject {
    OTHER = 'o',
    TIME = 't',
    END = 'e',
    NAME = 'n',
    DOMAIN = 'd',
    KIND = 'k',
    UPID = 'P',
    UTID = 'T',
    PID = 'p',
    TID = 'i'
};
enum test { EQUALS = '=', IS_IN = '(', FROM = '>', UNTIL = '<', GLOB = '*', LIKE = '%' };

struct sea_condition {
    enum subject subject;
    enum test test;
    sqlite3_value **values; /* any may match */
};

static enum subject subject_of(enum sea_sql_column column)
{
    static const uint8_t subjects[] = {
        [SEA_SQL_TS] = TIME,   [SEA_SQL_NAME] = NAME, [SEA_SQL_DOMAIN] = DOMAIN, [SEA_SQL_SYSTEM] = DOMAIN,
        [SEA_SQL_KIND] = KIND, [SEA_SQL_UPID] = UPID, [SEA_SQL_UTID] = UTID,     [SEA_SQL_PID] = PID,
        [SEA_SQL_TID] = TID,   [SEA_SQL_END] = END,
    };
    if (column < SEA_COUNT(subjects) && subjects[column])
        return subjects[column];
    /* sea_sql_value() does not give these two as SQL sees them. */
    return column && column != SEA_SQL_KEY && column != SEA_SQL_ENCLOSING_ID ? OTHER : 0;
}

static bool is_of_label(enum subject subject)
{
    return subject == NAME || subject == DOMAIN || subject == KIND;
}

static bool is_time(enum subject subject)
{
    return subject == TIME || subject == END;
}

static enum test test_of(sqlite3_index_info *info, int index, enum subject subject)
{
    switch (info->aConstraint[index].op) {
    case SQLITE_INDEX_CONSTRAINT_EQ:
        if (sqlite3_stricmp(sqlite3_vtab_collation(info, index), "BINARY") != 0)
            return 0;
        if (subject == OTHER)
            return sqlite3_vtab_in(info, index, -1) ? 0 : EQUALS;
        return !is_time(subject) && sqlite3_vtab_in(info, index, 1) ? IS_IN : EQUALS;
    case SQLITE_INDEX_CONSTRAINT_GE:
    case SQLITE_INDEX_CONSTRAINT_GT:
        return is_time(subject) ? FROM : 0;
    case SQLITE_INDEX_CONSTRAINT_LE:
    case SQLITE_INDEX_CONSTRAINT_LT:
        return is_time(subject) ? UNTIL : 0;
    case SQLITE_INDEX_CONSTRAINT_GLOB:
        return is_of_label(subject) ? GLOB : 0;
    case SQLITE_INDEX_CONSTRAINT_LIKE:
        return is_of_label(subject) ? LIKE : 0;
    default:
        return 0;
    }
}

enum sea_sql_column sea_narrowing_key(const char *letters)
{
    return !is_time((enum subject)letters[0]) && letters[1] == EQUALS ? (enum sea_sql_column)(letters[2] - '0')
                                                                      : SEA_SQL_NONE;
}

/* A name or an owner leaves many rows, so it must not look worth a search for each row of another table. It lowers the
 * cost only so far that SQLite passes it on. */
int64_t sea_narrowing_plan(const struct sea_sql_table *shape, sqlite3_index_info *info)
{
    static const int64_t rows_by_time_bounds[] = { 10000000, 3000000, 100000 };
    int64_t divisor = 1;
    sqlite3_str *plan = sqlite3_str_new(NULL);
    int parameters = 0;
    bool has_start = false, has_end = false, has_value = false;
    for (int i = 0; i < info->nConstraint; i++) {
        const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
        enum sea_sql_column column = sea_sql_column_at(shape, constraint->iColumn);
        bool is_value = column == SEA_SQL_ARG_VALUE || column == SEA_SQL_COUNTER_VALUE;
        enum subject subject = constraint->usable && !(is_value && has_value) ? subject_of(column) : 0;
        enum test test = subject ? test_of(info, i, subject) : 0;
        if (!test)
            continue;
        has_value |= is_value; /* an index has room for one column without a type */
        sqlite3_str_appendf(plan, "%c%c%c", subject, test, '0' + column);
        if (test == EQUALS && !is_time(subject))
            divisor = SEA_MIN(divisor * (sea_sql_is_link(column) ? 1024 : 2), 8192);
        info->aConstraintUsage[i].argvIndex = ++parameters;
        has_start |= is_time(subject) && test != UNTIL;
        has_end |= is_time(subject) && test != FROM;
    }
    info->idxStr = sqlite3_str_finish(plan);
    info->needToFreeIdxStr = true;
    return rows_by_time_bounds[has_start + has_end] / divisor;
}

bool sea_narrowing_seeks_neighbour(const struct sea_sql_table *shape, sqlite3_index_info *info)
{
    bool has_key = false, has_moving_bound = false;
    for (int i = 0; i < info->nConstraint; i++) {
        size_t parameter = (size_t)info->aConstraintUsage[i].argvIndex;
        const char *letters = parameter ? info->idxStr + (parameter - 1) * SEA_PLAN_LETTERS : NULL;
        if (letters && *letters == END)
            return false;
        has_key |= letters && sea_narrowing_key(letters);
        has_moving_bound |=
            letters && *letters == TIME && sqlite3_vtab_rhs_value(info, i, &(sqlite3_value *){ NULL }) != SQLITE_OK;
    }
    return has_key && has_moving_bound && info->nOrderBy == 1 &&
           sea_sql_column_at(shape, info->aOrderBy->iColumn) == SEA_SQL_TS;
}

/* SQLite does not tell of a collation within `IN (SELECT ...)`, so this is true wherever BINARY, NOCASE or RTRIM would
 * be. SQLite tests each row again. */
static bool may_be_equal(const char *first, const char *second)
{
    size_t common = SEA_MIN(strlen(first), strlen(second));
    const char *rest = first[common] ? first + common : second + common;
    return sqlite3_strnicmp(first, second, (int)common) == 0 && !rest[strspn(rest, " ")];
}

static bool wants_label(void *context, const struct sea_label_info *label)
{
    SEA_EACH(condition, ((struct sea_narrowing *)context)->conditions) {
        const char *text = condition->subject == NAME     ? label->name
                           : condition->subject == DOMAIN ? label->domain
                                                          : label->kind;
        bool holds = !is_of_label(condition->subject);
        SEA_EACH(value, condition->values) {
            const char *wanted = (const char *)sqlite3_value_text(*value);
            holds = holds || (text && wanted &&
                              (condition->test == GLOB   ? sqlite3_strglob(wanted, text)
                               : condition->test == LIKE ? sqlite3_strlike(wanted, text, 0)
                                                         : !may_be_equal(wanted, text)) == 0);
        }
        if (!holds)
            return false;
    }
    return true;
}

static bool wants_track(void *context, uint32_t id)
{
    const struct sea_narrowing *narrowing = context;
    const struct sea_track_info *track = sea_reader_track(narrowing->reader, id);
    SEA_EACH(condition, narrowing->conditions) {
        enum subject subject = condition->subject;
        int64_t number = subject == UPID   ? (int64_t)track->upid
                         : subject == UTID ? (int64_t)track->utid
                         : subject == PID  ? track->pid
                                           : track->tid;
        bool holds = is_of_label(subject);
        SEA_EACH(value, condition->values)
            holds = holds || sqlite3_value_int64(*value) == number;
        if (!holds)
            return false;
    }
    return true;
}

static void free_values(struct sea_condition *condition)
{
    SEA_EACH(value, condition->values)
        sqlite3_value_free(*value);
    arrfree(condition->values);
}

/* A value of another type than the column's leaves the condition to SQLite's own rules of comparison. */
static bool add_condition(struct sea_narrowing *narrowing, struct sea_condition condition, sqlite3_value *parameter)
{
    sqlite3_value *value = parameter;
    int rc = condition.test == IS_IN ? sqlite3_vtab_in_first(parameter, &value) : SQLITE_OK;
    while (rc == SQLITE_OK &&
           sqlite3_value_type(value) == (is_of_label(condition.subject) ? SQLITE_TEXT : SQLITE_INTEGER)) {
        arrput(condition.values, sqlite3_value_dup(value));
        rc = condition.test == IS_IN ? sqlite3_vtab_in_next(parameter, &value) : SQLITE_DONE;
    }
    if (rc == SQLITE_DONE)
        arrput(narrowing->conditions, condition);
    else
        free_values(&condition);
    return rc == SQLITE_DONE;
}

/* No duration is negative, so what ends by some time also begins by then. */
static void narrow_time(int64_t *from, int64_t *to, enum test test, sqlite3_value *value)
{
    int type = sqlite3_value_numeric_type(value);
    if (type != SQLITE_INTEGER && type != SQLITE_FLOAT)
        return;
    int64_t ts = SEA_MAX(SEA_MIN(sqlite3_value_int64(value), SEA_MAX_TIME - 1), 1 - SEA_MAX_TIME);
    if (test != UNTIL)
        *from = SEA_MAX(*from, ts - 1);
    if (test != FROM)
        *to = SEA_MIN(*to, ts + 1);
}

/* SQLite compares text as a number with `ts`, but not with a sum. */
struct sea_time_bounds sea_narrowing_bounds(const char *plan, sqlite3_value **parameters)
{
    struct sea_time_bounds bounds = { SEA_ALL_TIME, -SEA_MAX_TIME };
    for (; *plan; plan += SEA_PLAN_LETTERS, parameters++)
        if (plan[0] == TIME || (plan[0] == END && sqlite3_value_type(*parameters) != SQLITE_TEXT))
            narrow_time(plan[0] == END ? &bounds.least_end : &bounds.begin.from, &bounds.begin.to, (enum test)plan[1],
                        *parameters);
    return bounds;
}

struct sea_scan *sea_narrowing_scan(struct sea_narrowing *narrowing, struct sea_reader *reader, unsigned types,
                                    const char *plan, sqlite3_value **parameters)
{
    narrowing->reader = reader;
    struct sea_time_bounds bounds = sea_narrowing_bounds(plan, parameters);
    bool has_labels = false, has_tracks = false;
    for (; *plan; plan += SEA_PLAN_LETTERS, parameters++) {
        struct sea_condition condition = { (enum subject)plan[0], (enum test)plan[1] };
        if (!is_time(condition.subject) && condition.subject != OTHER &&
            add_condition(narrowing, condition, *parameters))
            *(is_of_label(condition.subject) ? &has_labels : &has_tracks) = true;
    }
    /* What begins by one time and ends after a later one is going on at the first. */
    bool is_by_end = bounds.least_end > bounds.begin.from;
    struct sea_window window = { is_by_end ? SEA_MIN(bounds.least_end, bounds.begin.to) : bounds.begin.from,
                                 bounds.begin.to };
    struct sea_scan *scan = sea_scan_start(reader, window, types);
    if (!is_by_end)
        sea_scan_only_begins(scan);
    if (has_labels)
        sea_scan_only_labels(scan, wants_label, narrowing);
    if (has_tracks)
        sea_scan_only_tracks(scan, wants_track, narrowing);
    return scan;
}

void sea_narrowing_release(struct sea_narrowing *narrowing)
{
    SEA_EACH(condition, narrowing->conditions)
        free_values(condition);
    arrfree(narrowing->conditions);
}
