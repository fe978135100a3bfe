/* For `seactl doctor` to examine, and slow enough to be a service on an emulated processor. */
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
        usleep(100000);
    }
}

SCENARIOS(SCENARIO(one_domain_off))
