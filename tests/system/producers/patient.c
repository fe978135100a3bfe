/* Programs for `seactl doctor` to examine. */
#include "scenario.h"

static void one_domain_off(void)
{
    __itt_domain *off = __itt_domain_create("switched off");
    if (off)
        off->flags = 0;
    dprintf(STDOUT_FILENO, "running\n");
    for (;;) {
        task("work");
        __itt_task_begin(off, __itt_null, __itt_null, name_of("unseen"));
        __itt_task_end(off);
        usleep(1000);
    }
}

SCENARIOS(SCENARIO(one_domain_off))
