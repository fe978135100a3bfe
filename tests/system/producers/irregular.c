/* A seeded jumble of the commonest events, in dense and mixed stretches. It prints each call as it makes it. */
#include "scenario.h"

enum { NAMES = 3000, MAX_DEPTH = 40, STRETCH = 3000 };

static uint32_t below(uint32_t limit)
{
    static unsigned short state[3] = { 4, 5, 6 };
    return (uint32_t)nrand48(state) % limit;
}

static void other_event(__itt_domain *in, int depth)
{
    int64_t number = (int64_t)((uint64_t)below(1 << 30) << below(32) >> below(32)) * (below(2) ? 1 : -1);
    uint32_t choice = below(3);
    if (choice == 0) {
        __itt_marker(in, __itt_null, name_of("mark"), __itt_scope_track);
        printf("marker %s 0\n", in->nameA);
    } else if (choice == 1 || !depth) {
        __itt_counter_set_value(__itt_counter_create_typed("level", in->nameA, __itt_metadata_s64), &number);
        printf("counter %s %lld\n", in->nameA, (long long)number);
    } else {
        __itt_metadata_add(domain, __itt_null, name_of("size"), __itt_metadata_s64, 1, &number);
        printf("arg test %lld\n", (long long)number);
    }
}

static void jumble(void)
{
    __itt_domain *aside = __itt_domain_create("aside");
    int depth = 0;
    uint32_t names = 1, other_one_in = 1;
    for (long i = 0; i < number_argument(0) || depth; i++) {
        if (i % STRETCH == 0) {
            names = below(2) ? 10 : NAMES;
            other_one_in = below(2) ? 4 : 1000;
        }
        if (!below(other_one_in)) {
            other_event(below(4) ? domain : aside, depth);
        } else if (i >= number_argument(0) || below(MAX_DEPTH) < (uint32_t)depth) {
            end();
            puts("end test 0");
            depth--;
        } else {
            char name[16];
            snprintf(name, sizeof(name), "%u", below(names));
            begin(name);
            printf("begin test %s\n", name);
            depth++;
        }
    }
}

/* Prints the time before an argument, which is of another domain than its task. */
static void late_argument(void)
{
    __itt_domain *aside = __itt_domain_create("aside");
    int64_t number = 7;
    for (int i = 0; i < 3; i++) {
        begin("task");
        usleep(5000);
        printf("%lld\n", (long long)now_ns());
        __itt_metadata_add(aside, __itt_null, name_of("size"), __itt_metadata_s64, 1, &number);
        end();
    }
}

/* The second argument is given from within another task, once the test has seen both stored. */
static void argument_from_within(void)
{
    __itt_id id = __itt_id_make(&id, 1);
    __itt_task_begin(domain, id, __itt_null, name_of("outer"));
    __itt_metadata_str_add(domain, id, name_of("step"), "first", 0);
    begin("inner");
    checkpoint("within");
    __itt_metadata_str_add(domain, id, name_of("step"), "second", 0);
    end();
    __itt_metadata_str_add(domain, id, name_of("step"), "third", 0);
    end();
}

SCENARIOS(SCENARIO(jumble), SCENARIO(late_argument), SCENARIO(argument_from_within))
