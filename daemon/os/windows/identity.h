/* identity.h: users, their tokens and access lists. Any thread may call. */
#pragma once

#include "proto/windows/pipe.h"

#include <stdbool.h>
#include <stdint.h>

#define SEA_GROUP_NAME "seatrace"
#define SEA_NO_UID UINT32_MAX

/* Sessions and processes belong to a number: 0 for LocalSystem, else a hash of the SID, the same at every start.
 * SEA_NO_UID if another user whom this daemon has met has that hash. */
uint32_t sea_uid_of(PSID sid);
/* As "S-1-5-18". NULL for a number that sea_uid_of() has not given. */
const char *sea_sid_text_of(uint32_t uid);
/* The SID of the local group seatrace, as text. NULL if there was none when it was first asked for. */
const char *sea_privileged_group_text(void);

/* These take an impersonation token, or NULL for our own. An administrator counts only when elevated. */
bool sea_is_administrator(HANDLE token);
bool sea_is_privileged(HANDLE token);

/* From SDDL. The caller passes it to LocalFree(). NULL on failure. */
PSECURITY_DESCRIPTOR sea_parse_access(const char *text);

/* Of a GetLastError() code. It lasts until the thread's next call. */
const char *sea_cause_text(DWORD cause);
