/* Which processes, domains and groups of events a session's options choose. */
#include "tests/unit/suite.h"

#include "daemon/session/filter.h"
#include "proto/region.h"

#include <unistd.h>

enum { OWNER = 1000, OTHER_USER = 1001, NO_SUCH_PID = 1 << 30 };

#define SET(field, ...) \
    char *field[] = { __VA_ARGS__ }; \
    options.field = field; \
    options.n_##field = sizeof(field) / sizeof(*field)

static Sea__Ctl__Start options = SEA__CTL__START__INIT;
static struct sea_filter filter;

static void open_filter(bool is_privileged)
{
    struct sea_peer owner = { .process.uid = OWNER, .is_privileged = is_privileged };
    sea_filter_release(&filter);
    ck_assert_int_eq(sea_filter_init(&filter, &options, &owner, &(struct sea_error){ 0 }), 0);
}

/* A process of the owner's that has no ancestors. */
static bool wants(char *name, char *cmdline, char *cgroup)
{
    struct sea_peer peer = {
        .process = { .pid = NO_SUCH_PID, .uid = OWNER, .name = name, .cmdline = cmdline, .cgroup = cgroup }
    };
    return sea_filter_wants_process(&filter, &peer, 0);
}

START_TEST(only_a_privileged_owner_records_other_users)
{
    struct sea_peer other = { .process = { .pid = NO_SUCH_PID, .uid = OTHER_USER } };
    open_filter(false);
    ck_assert(wants("any", NULL, NULL));
    ck_assert(!sea_filter_wants_process(&filter, &other, 0));
    open_filter(true);
    ck_assert(sea_filter_wants_process(&filter, &other, 0));
}
END_TEST

START_TEST(domains_match_whole_globs)
{
    open_filter(false);
    ck_assert(sea_filter_wants_domain(&filter, NULL));
    SET(domains, "net.*", "disk");
    ck_assert(sea_filter_wants_domain(&filter, "net.tcp"));
    ck_assert(sea_filter_wants_domain(&filter, "disk"));
    ck_assert(!sea_filter_wants_domain(&filter, "disks"));
    ck_assert(!sea_filter_wants_domain(&filter, NULL));
}
END_TEST

START_TEST(a_program_matches_by_name_cut_name_or_command_line)
{
    SET(processes, "serve*", "a-rather-long-program-name");
    open_filter(false);
    ck_assert(wants("server", NULL, NULL));
    ck_assert(wants("a-rather-long-p", NULL, NULL));
    ck_assert(wants("renamed", "/opt/server --port 1", NULL));
    ck_assert(!wants("a-rather-long", NULL, NULL));
    ck_assert(!wants("client", "client /opt/server", NULL));
}
END_TEST

START_TEST(a_pid_takes_in_its_descendants)
{
    int32_t pid = getppid();
    options.pids = &pid;
    options.n_pids = 1;
    open_filter(false);
    ck_assert(sea_filter_wants_process(&filter, &(struct sea_peer){ .process = { .pid = getpid(), .uid = OWNER } }, 0));
    ck_assert(!wants("unrelated", NULL, NULL));
}
END_TEST

START_TEST(an_orphan_is_followed_only_from_a_parent_of_its_user_and_namespace)
{
    SET(processes, "parent");
    open_filter(true);
    struct sea_peer child = { .process = { .pid = NO_SUCH_PID + 1, .uid = OWNER, .name = "child" } };
    ck_assert(!sea_filter_wants_process(&filter, &child, NO_SUCH_PID));
    ck_assert(wants("parent", NULL, NULL));
    ck_assert(sea_filter_wants_process(&filter, &child, NO_SUCH_PID));
    child.has_own_pids = true;
    ck_assert(!sea_filter_wants_process(&filter, &child, NO_SUCH_PID));
    child.has_own_pids = false;
    child.process.uid = OTHER_USER;
    ck_assert(!sea_filter_wants_process(&filter, &child, NO_SUCH_PID));
}
END_TEST

START_TEST(units_and_cgroups_match_whole_path_parts)
{
    SET(units, "web", "batch.slice");
    SET(cgroups, "/sys/fs/cgroup/jobs/a/");
    open_filter(false);
    ck_assert(wants("x", NULL, "/system.slice/web.service"));
    ck_assert(wants("x", NULL, "/batch.slice/night.service"));
    ck_assert(wants("x", NULL, "/jobs/a"));
    ck_assert(wants("x", NULL, "/jobs/a/step"));
    ck_assert(!wants("x", NULL, "/system.slice/web.socket"));
    ck_assert(!wants("x", NULL, "/jobs/ab"));
    ck_assert(!wants("x", NULL, NULL));
}
END_TEST

START_TEST(stacks_add_one_group_to_the_default_ones)
{
    open_filter(false);
    ck_assert_uint_eq(filter.groups, SEA_DEFAULT_GROUPS);
    options.stacks = true;
    open_filter(false);
    ck_assert_uint_eq(filter.groups, SEA_DEFAULT_GROUPS | SEA_GROUP_BIT(SEA_GROUP_STACKS));
}
END_TEST

SEA_TEST_MAIN(only_a_privileged_owner_records_other_users, domains_match_whole_globs,
              a_program_matches_by_name_cut_name_or_command_line, a_pid_takes_in_its_descendants,
              an_orphan_is_followed_only_from_a_parent_of_its_user_and_namespace,
              units_and_cgroups_match_whole_path_parts, stacks_add_one_group_to_the_default_ones)
