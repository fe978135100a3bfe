#include "daemon/kernel/check.h"

#include "daemon/kernel/etw/choice.h"

int sea_kernel_check_options(const Sea__Ctl__Start *options, struct sea_error *error)
{
    struct sea_etw_choice choice;
    int rc = sea_etw_choose(options, &choice, error);
    sea_etw_choice_release(&choice);
    return rc;
}
