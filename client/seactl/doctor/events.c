/* Only a recording shows which domains speak, so this makes a short session of one process and removes it again. */
#include "client/seactl/doctor/doctor.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "client/seactl/os/os.h"
#include "client/seactl/sessions/control.h"
#include "storage/sql/tables.h"

#include <string.h>
#include <uv.h>

enum { MAX_PROBE_BYTES = 16 << 20, NAP_MS = 20 };

static Sea__Ctl__Reply *inspect(int pid, struct sea_error *error)
{
    Sea__Ctl__Pid subject = SEA__CTL__PID__INIT;
    Sea__Ctl__Request request = SEA__CTL__REQUEST__INIT;
    subject.pid = pid;
    request.command_case = SEA__CTL__REQUEST__COMMAND_INSPECT;
    request.inspect = &subject;
    return sea_ask(&request, error);
}

static int read_domains(const char *path, int pid, struct sea_map *heard, struct sea_error *error)
{
    static const char sql[] = "SELECT DISTINCT domain FROM slice WHERE pid = ?1 UNION "
                              "SELECT DISTINCT domain FROM instant WHERE pid = ?1 UNION "
                              "SELECT DISTINCT domain FROM counter WHERE pid = ?1";
    struct sea_reader *reader;
    if (sea_reader_open(path, &reader, error) < 0)
        return -1;
    sqlite3_stmt *rows = NULL;
    int rc = sea_sql_add_tables(reader, error), step = SQLITE_ERROR;
    if (rc == 0 && sqlite3_prepare_v2(sea_reader_db(reader), sql, -1, &rows, NULL) == SQLITE_OK) {
        sqlite3_bind_int(rows, 1, pid);
        while ((step = sqlite3_step(rows)) == SQLITE_ROW) {
            const char *domain = (const char *)sqlite3_column_text(rows, 0);
            if (domain)
                sea_map_find_or_add(heard, domain, strlen(domain), 0);
        }
    }
    if (rc == 0 && step != SQLITE_DONE)
        rc = sea_fail(error, "cannot read %s: %s", path, sqlite3_errmsg(sea_reader_db(reader)));
    sqlite3_finalize(rows);
    sea_reader_close(reader);
    return rc;
}

static int listen_to(int32_t pid, int64_t listen_ns, struct sea_map *heard, struct sea_error *error)
{
    char name[64];
    snprintf(name, sizeof(name), "doctor-%d-%lld", pid, (long long)sea_now_ns());
    Sea__Ctl__Start options = SEA__CTL__START__INIT;
    options.name = name;
    options.pids = &pid;
    options.n_pids = 1;
    options.duration_ns = (uint64_t)listen_ns; /* it ends even if we are killed */
    options.max_bytes = MAX_PROBE_BYTES;
    sea_os_catch_interrupts();
    Sea__Ctl__Reply *reply = sea_start_session(&options, error);
    if (!reply)
        return -1;
    sea_reply_free(reply);
    for (int64_t since = sea_now_ns(); sea_now_ns() - since < listen_ns && !sea_os_interrupted();)
        uv_sleep(NAP_MS);
    reply = sea_ask_about(SEA__CTL__REQUEST__COMMAND_STOP, name, error);
    int rc = reply ? read_domains(reply->sessions[0]->path, pid, heard, error) : -1;
    sea_reply_free(reply);
    sea_reply_free(sea_ask_about(SEA__CTL__REQUEST__COMMAND_REMOVE, name, &(struct sea_error){ 0 }));
    return rc;
}

static void report_domains(struct sea_doctor *doctor, const Sea__Ctl__Process *process, const struct sea_map *heard,
                           int64_t listen_ns)
{
    struct sea_error active = { "" }, silent = { "" };
    for (size_t i = 0; i < process->n_domains; i++) {
        const ProtobufCBinaryData *domain = &process->domains[i];
        if (!domain->len)
            continue;
        struct sea_error *list = sea_map_find(heard, domain->data, domain->len) ? &active : &silent;
        sea_error_set(list, "%s%s%.*s", list->text, *list->text ? ", " : "", (int)domain->len,
                      (const char *)domain->data);
    }
    if (*active.text)
        sea_doctor_pass(doctor, "domains", "with events: %s", active.text);
    if (*silent.text)
        sea_doctor_warn(doctor, "domains",
                        "give the program work, or listen longer with --duration; check that it has not cleared the "
                        "domain's flags or called __itt_pause(); PyTorch needs emit_itt()",
                        "silent for %s: %s", sea_duration_text(listen_ns).text, silent.text);
    if (!*active.text && !*silent.text)
        sea_doctor_warn(doctor, "domains", "give the program work, and turn its tracing on if it has a switch",
                        "the process has created none");
}

void sea_check_events(struct sea_doctor *doctor, int pid, int64_t listen_ns)
{
    struct sea_error error, listen_error;
    struct sea_map heard = { 0 };
    bool has_listened = listen_to(pid, listen_ns, &heard, &listen_error) == 0;
    Sea__Ctl__Reply *reply = inspect(pid, &error);
    if (!reply) {
        sea_doctor_fail(doctor, "connection", "restart the daemon", "%s", error.text);
    } else if (!reply->n_processes) {
        sea_doctor_fail(doctor, "connection",
                        "it connects on its next ITT call, if its sandbox allows AF_UNIX and shows the socket; start "
                        "it with SEATRACE_DEBUG=1 to see why not",
                        "the process is not connected to this daemon%s",
                        reply->is_privileged ? "" : ", or is another user's");
    } else {
        sea_doctor_pass(doctor, "connection", "the process is connected to the daemon");
        if (has_listened)
            report_domains(doctor, reply->processes[0], &heard, listen_ns);
        else
            sea_doctor_warn(doctor, "domains", "mend that, and run this again", "not checked: %s", listen_error.text);
    }
    sea_reply_free(reply);
    sea_map_clear(&heard);
}
