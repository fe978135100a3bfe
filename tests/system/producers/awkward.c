/* Names and values that a careless writer would turn into something else. */
#include "scenario.h"

#include <math.h>

static void names(void)
{
    __itt_thread_set_name("thread \"one\"\033[31m");
    const char *texts[] = { "say \"hi\" \\", "tab\tand\nline", "\033]0;title\a\302\233", "bad \377\376 bytes",
                            "snow \342\230\203" };
    for (size_t i = 0; i < sizeof(texts) / sizeof(*texts); i++)
        task(texts[i]);
    __itt_counter counter = __itt_counter_create_typed("odd", "test", __itt_metadata_double);
    double values[] = { NAN, INFINITY, 1.5 };
    for (size_t i = 0; i < sizeof(values) / sizeof(*values); i++)
        __itt_counter_set_value(counter, &values[i]);
    begin("unfinished");
}

SCENARIOS(SCENARIO(names))
