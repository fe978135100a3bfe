#include "base/memory.h"
#include "daemon/kernel/ftrace/linux/selection.h"
#include "tests/unit/suite.h"

#include <string.h>

static struct sea_error error;

/* The stored events, each after a space, or NULL. The kernel is one with no system calls, unless it has nothing. */
static const char *stored_for(const char *word, bool is_locked_down)
{
    static char *const names[] = { "sched:sched_switch", "sched:sched_waking",       "sched:sched_wakeup_new",
                                   "task:task_newtask",  "sched:sched_process_exec", "block:block_rq_issue",
                                   "block:block_plug" };
    static struct sea_error result;
    char **available = NULL;
    struct sea_choice *chosen = NULL;
    for (size_t i = 0; !is_locked_down && i < SEA_COUNT(names); i++)
        arrput(available, names[i]);
    int rc = sea_select_events((char *[]){ (char *)word }, 1, available, &chosen, &error);
    *result.text = '\0';
    SEA_EACH(choice, chosen)
        if (choice->is_stored)
            sea_error_set(&result, "%s %s", result.text, choice->name);
    arrfree(available);
    arrfree(chosen);
    return rc < 0 ? NULL : result.text;
}

START_TEST(a_group_takes_what_the_kernel_has_of_it)
{
    ck_assert_pstr_eq(stored_for("BLOCK", false), " sched:sched_process_exec block:block_rq_issue");
    ck_assert_pstr_eq(stored_for("*:*_plug", false), " sched:sched_process_exec block:block_plug");
}
END_TEST

START_TEST(what_a_kernel_lacks_is_named)
{
    ck_assert(!stored_for("syscalls", false) && strstr(error.text, "without the events of the group syscalls"));
    ck_assert(!stored_for("sched", true) && strstr(error.text, "does not offer sched:sched_switch"));
}
END_TEST

START_TEST(a_name_past_the_limit_is_refused)
{
    char word[130] = "";
    memset(word, 'x', 128);
    ck_assert(!stored_for(word, false) && strstr(error.text, "the nearest are"));
    word[128] = 'x';
    ck_assert(!stored_for(word, false) && strstr(error.text, "at most 128 bytes"));
}
END_TEST

SEA_TEST_MAIN(a_group_takes_what_the_kernel_has_of_it, what_a_kernel_lacks_is_named, a_name_past_the_limit_is_refused)
