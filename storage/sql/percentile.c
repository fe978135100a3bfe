/* percentile(value, percent) and median(value), which interpolate between the two nearest values. */
#include "storage/sql/tables.h"

#include "base/memory.h"

#include <math.h>

/* Past this many values, only their sign, exponent and first six bits are counted, which is within 1%. */
enum { MAX_EXACT = 1 << 20, BUCKET_SHIFT = 46, BUCKETS = 1 << (64 - BUCKET_SHIFT) };
#define SIGN (UINT64_C(1) << 63)

struct group {
    uint64_t count;
    double percent, min, max;
    double *values;
    uint64_t *buckets;
};

union number {
    double real;
    uint64_t bits;
};

/* Buckets are in the order of their values. */
static size_t bucket_of(double value)
{
    uint64_t bits = (union number){ value }.bits;
    return (bits & SIGN ? ~bits : bits | SIGN) >> BUCKET_SHIFT;
}

static double middle_of(uint64_t bucket)
{
    uint64_t bits = (2 * bucket + 1) << (BUCKET_SHIFT - 1);
    return bucket == bucket_of(0) ? 0 : (union number){ .bits = bits & SIGN ? bits ^ SIGN : ~bits }.real;
}

static void keep(struct group *group, double value)
{
    group->min = group->count ? fmin(group->min, value) : value;
    group->max = group->count ? fmax(group->max, value) : value;
    if (group->count++ == MAX_EXACT) {
        group->buckets = sea_zalloc(BUCKETS * sizeof(*group->buckets));
        SEA_EACH(each, group->values)
            group->buckets[bucket_of(*each)]++;
        arrfree(group->values);
    }
    if (group->buckets)
        group->buckets[bucket_of(value)]++;
    else
        arrput(group->values, value);
}

static bool is_number(sqlite3_value *value)
{
    int type = sqlite3_value_numeric_type(value);
    return (type == SQLITE_INTEGER || type == SQLITE_FLOAT) && isfinite(sqlite3_value_double(value));
}

static void step(sqlite3_context *result, int argc, sqlite3_value **argv)
{
    struct group *group = sqlite3_aggregate_context(result, sizeof(*group));
    double percent = argc == 1 ? 50 : is_number(argv[1]) ? sqlite3_value_double(argv[1]) : -1;
    if (!group) {
        sqlite3_result_error_nomem(result);
    } else if (percent < 0 || percent > 100 || (group->count && percent != group->percent)) {
        sqlite3_result_error(result, "the second argument of percentile() must be one number from 0 to 100", -1);
    } else if (is_number(argv[0])) {
        group->percent = percent;
        keep(group, sqlite3_value_double(argv[0]));
    } else if (sqlite3_value_type(argv[0]) != SQLITE_NULL) {
        sqlite3_result_error(result, "percentile() and median() take numbers; leave out the other rows with WHERE", -1);
    }
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double value_at(const struct group *group, uint64_t index)
{
    if (index == 0 || index >= group->count - 1)
        return index ? group->max : group->min;
    if (group->values)
        return group->values[index];
    size_t bucket = 0;
    for (uint64_t seen = 0; (seen += group->buckets[bucket]) <= index;)
        bucket++;
    return fmax(fmin(middle_of(bucket), group->max), group->min);
}

static void finish(sqlite3_context *result)
{
    struct group *group = sqlite3_aggregate_context(result, 0);
    if (!group || !group->count)
        return;
    if (group->values)
        qsort(group->values, group->count, sizeof(*group->values), ascending);
    double place = group->percent * (double)(group->count - 1) / 100, below = value_at(group, (uint64_t)place);
    sqlite3_result_double(result, below + (place - floor(place)) * (value_at(group, (uint64_t)place + 1) - below));
    arrfree(group->values);
    free(group->buckets);
}

int sea_sql_add_percentiles(sqlite3 *db)
{
    int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS;
    int rc = sqlite3_create_function(db, "percentile", 2, flags, NULL, NULL, step, finish);
    return rc == SQLITE_OK ? sqlite3_create_function(db, "median", 1, flags, NULL, NULL, step, finish) : rc;
}
