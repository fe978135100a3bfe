/* drop_in.h: the files that give services and logins the collector's variables. */
#pragma once

#include "client/seactl/environment/variables.h"

/* Whose services. `root` is "" for the running system. */
struct sea_manager {
    const char *root;
    bool is_user;
};

/* The full name of a service as it was typed. NULL if it cannot be one. */
char *sea_service_name(const char *typed, struct sea_error *error);

/* Without variables, these remove what they wrote. They print the path, and return 1, if anything has changed. */
/* A `service` of NULL stands for all. */
int sea_set_drop_in(struct sea_manager manager, const char *service, const struct sea_variable *variables,
                    struct sea_error *error);
int sea_set_login_variables(struct sea_manager manager, const struct sea_variable *variables, struct sea_error *error);

bool sea_has_drop_in(struct sea_manager manager, const char *service);

/* False with a root, or where systemd does not run. */
bool sea_manager_is_running(struct sea_manager manager);
/* Runs systemctl. `service` may be NULL. */
int sea_ask_manager(struct sea_manager manager, const char *verb, const char *service, struct sea_error *error);
