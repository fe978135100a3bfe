/* result.h: what `report` and `diff` share: their common options, their warnings and their output. */
#pragma once

#include "analysis/profile/profile.h"
#include "client/seactl/cli/window.h"
#include "client/seactl/output/result_table.h"

#define SEA_NO_THREAD_STATES \
    "the session has no thread states; they come with --kernel, or with samples from perf events"

struct sea_result {
    struct sea_profile_request request; /* all but the window, once the options are checked */
    struct sea_window_text window;
    enum sea_style style;
    size_t limit; /* of rows; SIZE_MAX for none */
    bool is_limit_given, is_grouping_given, groups_numbers;
    bool prints_early;                 /* the first table, as it grows, once the summary is known; it has no moments */
    struct sea_result_table tables[4]; /* CSV has the first alone */
    char **summary;                    /* sentences that go before the tables */
    char **warnings;
    const char *if_empty; /* what to say where the first result table has no rows */
};

/* The table to include in a command's own. */
const struct sea_option *sea_result_options(void);
/* Once they are parsed. Exits on wrong usage. */
struct sea_result *sea_result_begin(const struct sea_command *command);
/* Once the session is open: settles whether the result is of slices or of samples. */
void sea_result_choose_measure(struct sea_result *chosen, struct sea_reader *reader);

void sea_result_warn(struct sea_result *result, const char *format, ...) SEA_PRINTF(2);
/* Warns of all that the session lacks within the selection. `prefix` begins each warning. */
void sea_result_check_session(struct sea_result *result, struct sea_reader *reader, const char *prefix);
void sea_result_check_unfinished(struct sea_result *result, uint64_t unfinished, const char *prefix);
/* Why a profile of the request has no rows; `otherwise`, unless it is NULL, is for a session that has some. */
const char *sea_result_why_empty(const struct sea_result *result, struct sea_reader *reader, const char *otherwise);

/* Whether to add another row, out of `count` in all. Says so if the limit cuts them short. For no rows at all it is
 * true once, for a row of zeros that only names the columns. */
bool sea_result_wants_row(struct sea_result *result, struct sea_result_table *table, size_t count);
/* A process or a thread as a table shows it. A rank of 0 or more stands for the pid. The caller frees the text. */
char *sea_owner_text(int64_t rank, int32_t id, const char *name, bool is_thread);
/* A key's columns but the name and those of sea_result_put_code(). */
void sea_result_put_groups(const struct sea_result *result, struct sea_result_table *table, const struct sea_key *key,
                           bool has_ids);
/* A function's line and module. */
void sea_result_put_code(const struct sea_result *result, struct sea_result_table *table, const struct sea_key *key);

void sea_result_print_summary(const struct sea_result *result);
void sea_result_print(struct sea_result *result, int64_t origin);
void sea_result_end(struct sea_result *result);
