/* SQLite tells a virtual table only of constraints on its columns, and an overlap has one on `ts + dur`. So that sum
 * becomes the hidden column that has it, wherever the statement provably stays the same. */
#include "storage/sql/tables.h"

#include "base/memory.h"
#include "storage/sql/columns.h"

#include <ctype.h>

enum { MOST_SUMS = 64 }; /* each costs a preparation */

struct token {
    const char *at;
    int length;
};

static bool is_in_word(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || byte == '$' || byte & 0x80;
}

static const char *after(const char *text, const char *closing)
{
    const char *found = strstr(text, closing);
    return found ? found + strlen(closing) : text + strlen(text);
}

static const char *end_of_token(const char *at)
{
    if (strchr("'\"`[", *at))
        return after(at + 1, *at == '[' ? "]" : (char[]){ *at, '\0' });
    if (strncmp(at, "--", 2) == 0 || strncmp(at, "/*", 2) == 0)
        return after(at + 2, *at == '-' ? "\n" : "*/");
    if (strncmp(at, "->", 2) == 0)
        return at + (at[2] == '>' ? 3 : 2);
    const char *end = at + 1;
    while (is_in_word(*at) && is_in_word(*end))
        end++;
    return end;
}

/* An stb_ds array without spaces and comments. Empty tokens follow, so that a match may look ahead. */
static struct token *split(const char *sql)
{
    struct token *tokens = NULL;
    for (const char *end; *sql; sql = end) {
        end = end_of_token(sql);
        if (!isspace((unsigned char)*sql) && strncmp(sql, "--", 2) != 0 && strncmp(sql, "/*", 2) != 0)
            arrput(tokens, ((struct token){ sql, (int)(end - sql) }));
    }
    for (int i = 0; i < 8; i++)
        arrput(tokens, ((struct token){ sql, 0 }));
    return tokens;
}

static bool is(struct token token, const char *text)
{
    return (size_t)token.length == strlen(text) && sqlite3_strnicmp(token.at, text, token.length) == 0;
}

/* If a whole sum begins at the token, which has one before it, returns the token after it. */
static const struct token *end_of_sum(const struct token *first)
{
    int prefix = is(first[1], ".") ? 2 : 0;
    const struct token *left = first + prefix, *right = left + 2 + prefix, *next = right + 1;
    bool is_sum = is(left[1], "+") && (!prefix || is(right[-1], ".")) &&
                  ((is(*left, "ts") && is(*right, "dur")) || (is(*left, "dur") && is(*right, "ts")));
    bool is_bound_tighter = strchr("+-*/%|~.", *first[-1].at) || is(*next, "collate") ||
                            (next->length && strchr("*/%|.(", *next->at)) || strncmp(next->at, "->", 2) == 0;
    bool has_one_table =
        !prefix || (first->length == right[-2].length && sqlite3_strnicmp(first->at, right[-2].at, first->length) == 0);
    return is_sum && has_one_table && !is_bound_tighter ? next : NULL;
}

/* How often a statement reads `ts` and `dur` of each event table, and any one's hidden column. One more of the last
 * with equal counts of the others shows that a name has not come to mean a column of an outer query. */
struct reads {
    int by_table[SEA_SQL_TABLE_COUNT][2];
    int ends;
};

static int count_read(void *context, int action, const char *table, const char *column, const char *db,
                      const char *view)
{
    (void)db, (void)view;
    struct reads *reads = context;
    for (size_t i = 0; action == SQLITE_READ && sea_sql_tables[i].name; i++) {
        if (strcmp(table, sea_sql_tables[i].name) != 0)
            continue;
        bool is_both = strcmp(column, SEA_SQL_END_NAME) == 0;
        reads->by_table[i][0] += is_both || strcmp(column, "ts") == 0;
        reads->by_table[i][1] += is_both || strcmp(column, "dur") == 0;
        reads->ends += is_both;
    }
    return SQLITE_OK;
}

/* The counts by table and the names of the result's columns, as an stb_ds array. NULL if it cannot be prepared. */
static char *describe(sqlite3 *db, const char *sql, int *ends)
{
    struct reads reads = { .ends = 0 };
    sqlite3_stmt *statement;
    char *description = NULL;
    sqlite3_set_authorizer(db, count_read, &reads);
    if (sqlite3_prepare_v2(db, sql, -1, &statement, NULL) == SQLITE_OK)
        sea_append(&description, reads.by_table, sizeof(reads.by_table));
    sqlite3_set_authorizer(db, NULL, NULL);
    *ends = reads.ends;
    for (int i = 0; i < sqlite3_column_count(statement); i++)
        sea_append(&description, sqlite3_column_name(statement, i), strlen(sqlite3_column_name(statement, i)) + 1);
    sqlite3_finalize(statement);
    return description;
}

/* A subquery's column is named after its text. If that changed, SQLite would take the quoted name for a string. */
static bool quotes_sum(const struct token *tokens)
{
    SEA_EACH(token, tokens)
        if (*token->at == '"' && memchr(token->at, '+', (size_t)token->length))
            return true;
    return false;
}

/* NULL if nothing changes. The caller frees it. */
static char *replace_sums(sqlite3 *db, const char *sql)
{
    struct token *tokens = split(sql);
    char *result = NULL, *original = NULL;
    int sums = 0, ends = 0;
    /* From the end, so that the text before a sum is still where its token says. */
    for (ptrdiff_t i = quotes_sum(tokens) ? 0 : arrlen(tokens) - 1; i > 0 && sums < MOST_SUMS; i--) {
        const struct token *next = tokens[i].length ? end_of_sum(&tokens[i]) : NULL;
        if (!next)
            continue;
        original = sums++ ? original : describe(db, sql, &ends);
        const char *name = tokens[is(tokens[i + 1], ".") ? i + 2 : i].at, *end = next[-1].at + next[-1].length;
        char *changed =
            sea_asprintf("%.*s[" SEA_SQL_END_NAME "]%s", (int)(name - sql), sql, (result ? result : sql) + (end - sql));
        int changed_ends;
        char *description = describe(db, changed, &changed_ends);
        bool is_same = description && original && changed_ends > ends && arrlen(description) == arrlen(original) &&
                       memcmp(description, original, arrlenu(original)) == 0;
        free(is_same ? result : changed);
        result = is_same ? changed : result;
        ends = is_same ? changed_ends : ends;
        arrfree(description);
    }
    arrfree(original);
    arrfree(tokens);
    return result;
}

int sea_sql_prepare(sqlite3 *db, const char *sql, sqlite3_stmt **statement, const char **rest)
{
    int rc = sqlite3_prepare_v2(db, sql, -1, statement, rest);
    bool is_query = rc == SQLITE_OK && *statement && sqlite3_stmt_readonly(*statement);
    char *changed = is_query ? replace_sums(db, sqlite3_sql(*statement)) : NULL;
    if (changed) {
        sqlite3_finalize(*statement);
        rc = sqlite3_prepare_v2(db, changed, -1, statement, NULL);
    }
    free(changed);
    return rc;
}
