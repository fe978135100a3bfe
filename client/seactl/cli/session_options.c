#include "client/seactl/cli/session_options.h"

#include "base/memory.h"
#include "options/session.h"
#include "proto/sampling.h"

static Sea__Ctl__Start start = SEA__CTL__START__INIT;

static const struct sea_option *options_of(bool only_filters)
{
    static struct sea_option *options;
    for (const struct sea_option_spec *spec = sea_session_specs; spec->name; spec++)
        if (spec->is_filter || !only_filters || strcmp(spec->name, "sample") == 0)
            arrput(options, ((struct sea_option){ spec->name, spec->value_name, spec->help, .implied = spec->implied,
                                                  .heading = spec->heading, .only_on = spec->only_on, .spec = spec,
                                                  .target = &start }));
    arrput(options, (struct sea_option){ 0 });
    return options;
}

static void sample_if_possible(void)
{
    start.sample_if_possible = sea_option_works_here(sea_option_find(sea_session_specs, "sample"));
    start.sample_hz = start.sample_if_possible ? SEA_DEFAULT_SAMPLE_HZ : 0;
}

const struct sea_option *sea_filter_options(void)
{
    sample_if_possible();
    return options_of(true);
}

const struct sea_option *sea_session_options(bool is_for_command)
{
    start.wait_when_full = is_for_command;
    if (is_for_command)
        sample_if_possible();
    return options_of(false);
}

Sea__Ctl__Start *sea_session_request(const struct sea_command *command)
{
    struct sea_error error;
    if (sea_check_session_options(&start, &error) < 0)
        sea_usage_error(command, "%s", error.text);
    return &start;
}
