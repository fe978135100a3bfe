#include "daemon/kernel/ftrace/linux/selection.h"

#include "base/memory.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>
#include <strings.h>

enum { MAX_WORDS = 256, MAX_WORD_BYTES = 128, SUGGESTIONS = 3 };

/* Patterns end at the first NULL. What a kernel lacks of a group is left out. */
static const struct group {
    const char *name, *patterns[8];
} groups[] = {
    { "sched",
      { "sched:sched_process_fork", "sched:sched_process_exec", "sched:sched_process_exit", "task:task_rename" } },
    { "irq", { "irq:irq_handler_*", "irq:softirq_entry", "irq:softirq_exit", "irq_vectors:local_timer_*" } },
    { "syscalls", { "syscalls:*" } },
    { "block", { "block:block_bio_queue", "block:block_rq_issue", "block:block_rq_complete" } },
    { "power", { "power:cpu_frequency", "power:cpu_idle", "power:suspend_resume" } },
    { "mm",
      { "exceptions:page_fault_user", "vmscan:mm_vmscan_direct_reclaim_*", "vmscan:mm_vmscan_kswapd_wake",
        "vmscan:mm_vmscan_kswapd_sleep", "compaction:mm_compaction_begin", "compaction:mm_compaction_end",
        "oom:mark_victim" } },
};

static const char *const for_states[] = { "sched:sched_switch", "sched:sched_waking", "sched:sched_wakeup_new",
                                          "task:task_newtask" };

enum use { UNUSED, FOR_STATES, STORED };

static bool mark(char *const *available, enum use *uses, const char *pattern, enum use use)
{
    bool is_found = false;
    for (size_t i = 0; i < arrlenu(available); i++) {
        if (fnmatch(pattern, available[i], FNM_CASEFOLD) == 0) {
            uses[i] = use;
            is_found = true;
        }
    }
    return is_found;
}

/* Levenshtein's. */
static size_t distance(const char *word, const char *name)
{
    size_t row[MAX_WORD_BYTES + 1], length = strlen(word);
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *name; name++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            size_t replaced = diagonal + (tolower((unsigned char)word[i - 1]) != tolower((unsigned char)*name));
            diagonal = row[i];
            row[i] = SEA_MIN(replaced, SEA_MIN(row[i], row[i - 1]) + 1);
        }
    }
    return row[length];
}

struct suggestion {
    const char *name;
    size_t distance;
};

static void consider(struct suggestion nearest[SUGGESTIONS], const char *word, const char *name)
{
    const char *event = strchr(name, ':');
    struct suggestion candidate = { name, distance(word, event && !strchr(word, ':') ? event + 1 : name) };
    for (size_t i = 0; i < SUGGESTIONS; i++) {
        if (!nearest[i].name || candidate.distance < nearest[i].distance) {
            memmove(nearest + i + 1, nearest + i, (SUGGESTIONS - 1 - i) * sizeof(*nearest));
            nearest[i] = candidate;
            return;
        }
    }
}

static int refuse(const char *word, char *const *available, struct sea_error *error)
{
    struct suggestion nearest[SUGGESTIONS] = { 0 };
    for (size_t i = 0; i < SEA_COUNT(groups); i++)
        consider(nearest, word, groups[i].name);
    SEA_EACH(name, available)
        consider(nearest, word, *name);
    sea_error_set(error, "the kernel has no event '%s'; the nearest are %s, %s and %s; --kernel takes", word,
                  nearest[0].name, nearest[1].name, nearest[2].name);
    for (size_t i = 0; i < SEA_COUNT(groups); i++)
        sea_error_set(error, "%s %s,", error->text, groups[i].name);
    return sea_fail(error, "%s or SYSTEM:EVENT", error->text);
}

/* With no `available`, any group and any SYSTEM:EVENT passes. */
static int mark_word(const char *word, char *const *available, enum use *uses, struct sea_error *error)
{
    if (strlen(word) > MAX_WORD_BYTES)
        return sea_fail(error, "a name in --kernel has at most %d bytes; separate names with commas", MAX_WORD_BYTES);
    for (const struct group *group = groups; group < groups + SEA_COUNT(groups); group++) {
        if (strcasecmp(word, group->name) != 0)
            continue;
        bool is_found = !available;
        for (const char *const *pattern = group->patterns; *pattern; pattern++)
            is_found |= mark(available, uses, *pattern, STORED);
        return is_found ? 0
                        : sea_fail(error, "this kernel was built without the events of the group %s; leave it out",
                                   group->name);
    }
    return strchr(word, ':') && (!available || mark(available, uses, word, STORED)) ? 0
                                                                                    : refuse(word, available, error);
}

static int mark_words(char *const *words, size_t count, char *const *available, enum use *uses, struct sea_error *error)
{
    if (count > MAX_WORDS)
        return sea_fail(error, "--kernel takes at most %d names; use globs, such as 'block:*'", MAX_WORDS);
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < count; i++)
        rc = mark_word(words[i], available, uses, error);
    return rc;
}

int sea_check_event_words(char *const *words, size_t count, struct sea_error *error)
{
    return mark_words(words, count, NULL, NULL, error);
}

static int mark_all(char *const *words, size_t count, char *const *available, enum use *uses, struct sea_error *error)
{
    for (size_t i = 0; i < SEA_COUNT(for_states); i++)
        if (!mark(available, uses, for_states[i], FOR_STATES))
            return sea_fail(error, "this kernel does not offer %s; is it locked down? Record without --kernel",
                            for_states[i]);
    return mark_word(groups[0].name, available, uses, error) < 0 ? -1
                                                                 : mark_words(words, count, available, uses, error);
}

int sea_select_events(char *const *words, size_t count, char *const *available, struct sea_choice **chosen,
                      struct sea_error *error)
{
    enum use *uses = sea_zalloc((arrlenu(available) + 1) * sizeof(*uses));
    int rc = mark_all(words, count, available, uses, error);
    for (size_t i = 0; rc == 0 && i < arrlenu(available); i++)
        if (uses[i] != UNUSED)
            arrput(*chosen, ((struct sea_choice){ available[i], uses[i] == STORED }));
    free(uses);
    return rc;
}
