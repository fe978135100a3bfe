#include "client/seactl/report/result.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/text.h"
#include "client/seactl/output/progress.h"

#include <inttypes.h>
#include <stdio.h>

enum { ROWS_HELD = 2000 };

static void print_json_texts(const char *key, char **texts)
{
    printf("  \"%s\": [", key);
    SEA_EACH(text, texts) {
        fputs(text == texts ? "" : ", ", stdout);
        sea_print_json_value(sea_text(*text));
    }
    putchar(']');
}

static void print_part(struct sea_result *result, struct sea_result_table *table, int64_t origin)
{
    bool is_first = table == result->tables, is_json = result->style == SEA_STYLE_JSON;
    if (!table->printed_rows && is_first && is_json) {
        puts("{");
        if (result->summary) {
            print_json_texts("summary", result->summary);
            puts(",");
        }
    } else if (!table->printed_rows && is_first && result->style == SEA_STYLE_TABLE) {
        sea_result_print_summary(result);
    }
    if (result->style == SEA_STYLE_TABLE && (!table->rows || table->is_blank))
        return;
    if (!table->printed_rows && is_json)
        printf("  \"%s\": ", table->key);
    else if (!is_first && !is_json)
        printf("\n%s:\n", table->caption);
    sea_result_table_print(table, result->style, origin);
    if (is_json && !table->is_long)
        puts(",");
}

bool sea_result_wants_row(struct sea_result *result, struct sea_result_table *table, size_t count)
{
    table->is_blank = !count;
    if (table->rows < SEA_MIN(SEA_MAX(count, 1), result->limit)) {
        if (result->prints_early && table->rows - table->printed_rows == ROWS_HELD) {
            sea_progress_end();
            table->is_long = true;
            print_part(result, table, 0);
        }
        sea_result_table_begin_row(table);
        return true;
    }
    if (count > table->rows && !result->is_limit_given)
        sea_result_warn(result, "these are %zu of %zu rows; --limit 0 shows all", table->rows, count);
    return false;
}

char *sea_owner_text(int64_t rank, int32_t id, const char *name, bool is_thread)
{
    if (rank < 0)
        return id ? sea_asprintf("%" PRId32 " %s", id, name ? name : "") : NULL;
    return is_thread && id ? sea_asprintf("rank %" PRId64 ", %" PRId32 " %s", rank, id, name ? name : "")
                           : sea_asprintf("rank %" PRId64, rank);
}

static void put_owner(struct sea_result_table *table, const char *key, const char *title, const char *name,
                      const char *id_key, int32_t id, int64_t rank, bool has_id)
{
    SEA_PUT(table, sea_text(name), key, has_id ? NULL : title);
    if (!has_id)
        return;
    SEA_PUT(table, sea_int_or_null(id), id_key);
    SEA_GIVE(table, sea_owner_text(rank, id, name, strcmp(id_key, "tid") == 0), NULL, title);
}

void sea_result_put_groups(const struct sea_result *result, struct sea_result_table *table, const struct sea_key *key,
                           bool has_ids)
{
    unsigned by = result->request.by;
    int64_t rank = key->rank_from_1 - 1;
    if (by & SEA_BY_RANK) {
        SEA_PUT(table, sea_cell_if(rank >= 0, sea_int(rank)), "rank", "RANK", SEA_NUMBER);
        rank = -1;
    }
    if (by & SEA_BY_PROCESS) {
        put_owner(table, "process", "PROCESS", key->process, "pid", key->pid, rank, has_ids);
    } else if (by & SEA_BY_THREAD) {
        put_owner(table, "process", NULL, key->process, "pid", key->pid, rank, has_ids);
    }
    if (by & SEA_BY_THREAD)
        put_owner(table, "thread", "THREAD", key->thread, "tid", key->tid, rank, has_ids);
    if (by & SEA_BY_SLICE)
        SEA_PUT(table, sea_text(key->slice), "slice", "SLICE");
    if (by & SEA_BY_DOMAIN)
        SEA_PUT(table, sea_text(key->domain), "domain", "DOMAIN");
    if (by & SEA_BY_KIND)
        SEA_PUT(table, sea_text(key->kind), "kind", "KIND");
    for (size_t i = 0; i < arrlenu(result->request.by_args); i++) {
        char *column = sea_asprintf("arg:%s", result->request.by_args[i]);
        SEA_PUT(table, sea_text(key->args[i]), column, result->request.by_args[i], .is_long = true);
        free(column);
    }
}

void sea_result_put_code(const struct sea_result *result, struct sea_result_table *table, const struct sea_key *key)
{
    unsigned by = result->request.by;
    if (by & SEA_BY_MODULE)
        SEA_PUT(table, sea_text(key->module), "module", "MODULE", SEA_WORDS, by & SEA_BY_NAME ? 1 : 0);
    if (!(by & SEA_BY_LINE))
        return;
    SEA_PUT(table, sea_text(key->file), "file");
    SEA_PUT(table, sea_int_or_null((int64_t)key->line), "line");
    SEA_GIVE(table, key->file ? sea_asprintf("%s:%" PRIu32, sea_file_name(key->file), key->line) : NULL, NULL, "LINE");
}

void sea_result_print_summary(const struct sea_result *result)
{
    SEA_EACH(sentence, result->summary) {
        char *text = sea_text_printable(*sentence);
        printf("%s\n%s", text, sentence == &arrlast(result->summary) ? "\n" : "");
        free(text);
    }
}

void sea_result_print(struct sea_result *result, int64_t origin)
{
    size_t count = result->style == SEA_STYLE_CSV ? 1 : SEA_COUNT(result->tables);
    result->tables->is_long = false;
    for (size_t i = 0; i < count && result->tables[i].key; i++)
        print_part(result, &result->tables[i], origin);
    if (result->style == SEA_STYLE_JSON) {
        print_json_texts("warnings", result->warnings);
        puts("\n}");
    }
    fflush(stdout);
    if (result->tables[0].is_blank)
        sea_log("%s", result->if_empty);
    SEA_EACH(warning, result->warnings)
        sea_log("%s", *warning);
}

void sea_result_end(struct sea_result *result)
{
    for (size_t i = 0; i < SEA_COUNT(result->tables); i++)
        sea_result_table_release(&result->tables[i]);
    sea_free_texts(result->summary);
    sea_free_texts(result->warnings);
    struct sea_selection *selection = &result->request.selection;
    char **lists[] = { result->request.by_args, selection->names,   selection->domains, selection->kinds,
                       selection->processes,    selection->threads, selection->args };
    for (size_t i = 0; i < SEA_COUNT(lists); i++)
        arrfree(lists[i]);
}
