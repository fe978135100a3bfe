#include "daemon/kernel/check.h"

#include "base/memory.h"
#include "daemon/kernel/ftrace/linux/instance.h"
#include "daemon/kernel/ftrace/linux/selection.h"

int sea_kernel_check_options(const Sea__Ctl__Start *options, struct sea_error *error)
{
    char *list = options->n_kernel ? sea_available_events() : NULL, **available = NULL;
    if (!list)
        return sea_check_event_words(options->kernel, options->n_kernel, error);
    for (char *rest = list, *line; (line = strtok_r(rest, "\n", &rest));)
        arrput(available, line);
    struct sea_choice *chosen = NULL;
    int rc = sea_select_events(options->kernel, options->n_kernel, available, &chosen, error);
    arrfree(chosen);
    arrfree(available);
    free(list);
    return rc;
}
