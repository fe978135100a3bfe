/* host.h: the service's place on this machine. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

#define SEA_SERVICE_NAME "seatraced"
/* How the service manager is told to start the program, before any other option. */
#define SEA_SERVICE_OPTION "--service"

/* From here on, the default folders are the machine's and not the user's. */
void sea_host_serve_all_users(void);
/* The folder for "", or one of these in it. The caller frees it. */
char *sea_host_path(const char *rest);
#define SEA_HOST_SESSIONS "\\sessions"
#define SEA_HOST_SETTINGS "\\seatraced.conf"
#define SEA_HOST_LOG "\\seatraced.log"

/* Any user may add to ProgramData, and to a folder that was made there in the usual way. So whatever is there already
 * must be the administrators', and a folder is closed before what it holds is checked. These take a `rest` too. */
int sea_make_service_folder(const char *rest, struct sea_error *error);
int sea_check_service_file(const char *rest, struct sea_error *error);

/* `options` ends with NULL, and is passed to the service at each start. */
int sea_service_install(char **options, struct sea_error *error);
int sea_service_uninstall(struct sea_error *error);
