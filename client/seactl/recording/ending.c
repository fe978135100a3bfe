#include "client/seactl/recording/ending.h"

#include "base/os.h"
#include "client/seactl/os/os.h"
#include "client/seactl/sessions/session.h"
#include "storage/format/reasons.h"

#include <string.h>
#include <uv.h>

enum { POLL_MS = 50 };

static bool has_more_to_record(const char *session_name)
{
    /* In this order, as a process may connect just before its parent ends. */
    bool has_orphans = sea_os_has_orphans();
    Sea__Ctl__Reply *found = sea_ask_about(SEA__CTL__REQUEST__COMMAND_FIND, session_name, &(struct sea_error){ 0 });
    bool has_more = found && strcmp(found->sessions[0]->state, SEA_STATE_RECORDING) == 0 &&
                    (has_orphans || found->sessions[0]->processes);
    sea_reply_free(found);
    return has_more;
}

void sea_wait_for_processes(const char *session_name)
{
    while (!sea_os_interrupted() && has_more_to_record(session_name))
        uv_sleep(POLL_MS);
}

void sea_end_recording(const Sea__Ctl__Session *session)
{
    Sea__Ctl__Name wish = SEA__CTL__NAME__INIT;
    Sea__Ctl__Request request = SEA__CTL__REQUEST__INIT;
    wish.name = session->name;
    wish.command_has_ended = true;
    request.command_case = SEA__CTL__REQUEST__COMMAND_STOP;
    request.stop = &wish;
    struct sea_error error;
    Sea__Ctl__Reply *stopped = sea_ask_for_session(&request, &error);
    if (stopped) {
        sea_explain_early_stop(stopped->sessions[0]);
        sea_reply_free(stopped);
        return;
    }
    sea_log("%s", error.text);
    if (!sea_path_is_locked(session->path)) /* what it stored is still worth exporting */
        sea_session_seal(session->path, SEA_STOPPED_BY_DEATH, &error);
}
