#include "client/seactl/environment/enabling.h"

#include "base/memory.h"
#include "client/seactl/environment/drop_in.h"

#include <stdio.h>
#include <string.h>

struct job {
    struct sea_manager manager;
    bool enables, all, restarts;
    struct sea_adapter_choice adapters;
    char **services;
    struct sea_variable *variables; /* NULL to disable */
};

static void read_arguments(const struct sea_command *command, int argc, char **argv, struct job *job)
{
    const struct sea_option options[] = {
        { "all", NULL, "every service and login", .flag = &job->all },
        { "user", NULL, "your own services, not the system's", .flag = &job->manager.is_user },
        { "now", NULL, "restart each UNIT that is running", .flag = &job->restarts },
        { "root", "DIR", "change the system that is mounted there", .text = &job->manager.root },
        { .table = job->enables ? sea_adapter_options(&job->adapters) : NULL },
        { 0 },
    };
    char **names = sea_parse_options(command, argc, argv, options, 0, argc);
    if (job->all == (*names != NULL))
        sea_usage_error(command, "name the services, or give --all");
    sea_check_adapter_choice(command, &job->adapters);
    if (job->all && (job->restarts || job->adapters.heap || job->adapters.lists))
        sea_usage_error(command, "--%s is too much for a whole system; name the services",
                        job->restarts        ? "now"
                        : job->adapters.heap ? "heap"
                                             : "with");
    if (*job->manager.root && (job->restarts || job->manager.is_user))
        sea_usage_error(command, "--root does not go with --%s", job->restarts ? "now" : "user");
    for (struct sea_error error; *names; names++) {
        arrput(job->services, sea_service_name(*names, &error));
        if (!arrlast(job->services))
            sea_usage_error(command, "%s", error.text);
    }
}

/* Before anything is written, so that a slip changes nothing. */
static int prepare_to_enable(struct job *job, struct sea_error *error)
{
    SEA_EACH(service, job->services)
        if (sea_manager_is_running(job->manager) && sea_ask_manager(job->manager, "cat", *service, error) < 0)
            return sea_fail(error, "systemd has no %s; 'systemctl%s list-unit-files -t service' shows those it has",
                            *service, job->manager.is_user ? " --user" : "");
    const char *named_socket = getenv("SEATRACE_SOCKET");
    job->variables = sea_variables_for_others(named_socket ? named_socket : "", false, &job->adapters, error);
    return job->variables ? 0 : -1;
}

static int change_all(const struct job *job, struct sea_error *error)
{
    int services = sea_set_drop_in(job->manager, NULL, job->variables, error);
    int logins =
        services < 0 || job->manager.is_user ? 0 : sea_set_login_variables(job->manager, job->variables, error);
    if (!services && !logins)
        sea_log("'seactl enable --all' was not in effect");
    return services < 0 || logins < 0 ? -1 : services || logins;
}

static int change_each(const struct job *job, struct sea_error *error)
{
    bool has_changed = false;
    SEA_EACH(service, job->services) {
        int rc = sea_set_drop_in(job->manager, *service, job->variables, error);
        if (rc < 0)
            return -1;
        if (!job->enables && sea_has_drop_in(job->manager, NULL))
            sea_log("%s keeps the collector until 'seactl disable --all'", *service);
        else if (rc == 0)
            sea_log("%s was not enabled", *service);
        has_changed |= rc > 0;
    }
    return has_changed;
}

static int take_effect(const struct job *job, struct sea_error *error)
{
    bool is_running = sea_manager_is_running(job->manager);
    if (is_running && sea_ask_manager(job->manager, "daemon-reload", NULL, error) < 0)
        return -1;
    if (!is_running || !job->restarts) {
        sea_log("this holds from the next start of %s", job->all ? "each service and login" : "each service named");
        return 0;
    }
    SEA_EACH(service, job->services)
        if (sea_ask_manager(job->manager, "try-restart", *service, error) < 0)
            return -1;
    return 0;
}

int sea_run_enabling(const struct sea_command *command, int argc, char **argv)
{
    bool enables = strcmp(command->name, "enable") == 0;
    struct job job = { { "" }, enables };
    struct sea_error error;
    read_arguments(command, argc, argv, &job);
    int rc = enables ? prepare_to_enable(&job, &error) : 0;
    if (rc == 0)
        rc = job.all ? change_all(&job, &error) : change_each(&job, &error);
    fflush(stdout);
    if (rc > 0 || (rc == 0 && job.restarts))
        rc = take_effect(&job, &error);
    sea_free_texts(job.services);
    sea_adapter_choice_free(&job.adapters);
    sea_variables_free(job.variables);
    return rc < 0 ? sea_exit_with(&error) : SEA_EXIT_OK;
}
