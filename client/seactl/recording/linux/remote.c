#include "client/seactl/recording/remote.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "client/seactl/os/linux/shell.h"
#include "client/seactl/os/linux/socket_path.h"
#include "client/seactl/os/os.h"
#include "client/seactl/recording/private_daemon.h"
#include "client/seactl/recording/ssh.h"
#include "storage/format/schema.h"

#include <stdio.h>
#include <unistd.h>
#include <uv.h>

struct remote {
    const struct sea_remote_job *job;
    struct sea_ssh ssh;
    char *folder; /* there, as a quoted word */
    char *answer; /* what the last script printed */
    bool is_installed, keeps_folder;
};

#define FREE_ALL(...) free_all((char *[]){ __VA_ARGS__ }, SEA_COUNT(((char *[]){ __VA_ARGS__ })))

static void free_all(char **texts, size_t count)
{
    while (count)
        free(texts[--count]);
}

static void append_word(char **script, const char *text)
{
    char *word = sea_shell_word(text);
    sea_append_text(script, " ");
    sea_append_text(script, word);
    free(word);
}

/* Within the folder there, once there is one. */
static int run_script(struct remote *remote, const char *body)
{
    char *script = sea_asprintf("cd %s || exit\n%s", remote->folder ? remote->folder : ".", body);
    char *answer;
    int status = sea_ssh_script(&remote->ssh, script, &answer);
    FREE_ALL(script, remote->answer);
    remote->answer = answer;
    return status;
}

/* Scripts print "seatrace KEY=VALUE", as the account's start-up files may print too. NULL if it is not there. */
static char *answered(const struct remote *remote, const char *key)
{
    char *start = sea_asprintf("seatrace %s=", key), *value = strstr(remote->answer, start);
    value = value ? value + strlen(start) : NULL;
    free(start);
    return value ? sea_asprintf("%.*s", (int)strcspn(value, "\n"), value) : NULL;
}

static int greet(struct remote *remote, struct sea_error *error)
{
    int status =
        run_script(remote, "folder=$(mktemp -d \"${TMPDIR:-/tmp}/seatrace-XXXXXX\") || exit\n"
                           "echo \"seatrace folder=$folder\"; echo \"seatrace machine=$(uname -sm)\"\n"
                           "if seactl clock-echo </dev/null >/dev/null 2>&1; then echo 'seatrace installed='; fi\n");
    char *folder = answered(remote, "folder"), *machine = answered(remote, "machine"),
         *installed = answered(remote, "installed");
    remote->folder = folder ? sea_shell_word(folder) : NULL;
    remote->is_installed = installed && !remote->job->installation;
    uv_utsname_t ours;
    uv_os_uname(&ours);
    char *our_machine = sea_asprintf("%s %s", ours.sysname, ours.machine);
    int rc = 0;
    if (status || !folder || !machine)
        rc = sea_fail(error, "cannot work on %s; check that 'ssh %s mktemp -d' succeeds", remote->job->destination,
                      remote->job->destination);
    else if (!installed && !remote->job->installation && strcmp(machine, our_machine) != 0)
        rc = sea_fail(error, "%s is %s and has no seactl; install Seatrace there, or name a build for it with -b",
                      remote->job->destination, machine);
    FREE_ALL(folder, machine, installed, our_machine);
    return rc;
}

static int upload(struct remote *remote, const char *path, const char *relative, struct sea_error *error)
{
    char *parent = sea_asprintf("%.*s", (int)(strrchr(relative, '/') - relative), relative);
    char *name = sea_shell_word(relative), *parent_name = sea_shell_word(parent);
    char *command =
        sea_asprintf("cd %s && mkdir -p %s && cat > %s && chmod +x %s", remote->folder, parent_name, name, name);
    int status = sea_ssh_transfer(&remote->ssh, command, path, NULL);
    FREE_ALL(parent, name, parent_name, command);
    return status ? sea_fail(error, "cannot copy %s to %s; make room in its temporary folder", path,
                             remote->job->destination)
                  : 0;
}

/* Runs a script here, within the installation, and copies each file that it names to `into` or to the same place. */
static int upload_listed(struct remote *remote, const char *prefix, const char *listing, const char *into,
                         struct sea_error *error)
{
    char *start = sea_shell_word(prefix), *script = sea_asprintf("cd %s 2>/dev/null || exit 0\n%s", start, listing),
         *names;
    sea_ssh_script(NULL, script, &names);
    int rc = *names || into
                 ? 0
                 : sea_fail(error, "%s has no bin/seactl; give -b the folder that Seatrace was installed in", prefix);
    for (char *rest = names, *name; rc == 0 && (name = strtok_r(rest, "\n", &rest));) {
        char *path = into ? sea_strdup(name) : sea_asprintf("%s/%s", prefix, name);
        char *relative = into ? sea_asprintf("%s%s", into, strrchr(name, '/')) : sea_strdup(name);
        rc = upload(remote, path, relative, error);
        free(path);
        free(relative);
    }
    free(start);
    free(script);
    free(names);
    return rc;
}

#define LIBRARY_PATH "LD_LIBRARY_PATH=\"$folder/deps${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}\" "

static bool runs_there(struct remote *remote)
{
    return run_script(remote, "exec 2>&1; folder=$PWD; export " LIBRARY_PATH "\n"
                              "bin/seactl --version >/dev/null && bin/seatraced --version >/dev/null\n") == 0;
}

static int install(struct remote *remote, struct sea_error *error)
{
    static const char our_files[] = "[ -f bin/seactl ] || exit\n"
                                    "for file in bin/seactl bin/seatraced lib*/libseatrace*.so lib*/*/libseatrace*.so "
                                    "lib*/seatrace/*; do [ -f \"$file\" ] && echo \"$file\"; done\n";
    /* The C library and its loader have to be the machine's own. */
    static const char their_libraries[] = "ldd bin/seactl bin/seatraced lib*/seatrace/* 2>/dev/null |\n"
                                          "sed -n 's|.* => \\(/.*\\) (0x.*|\\1|p' | sort -u |\n"
                                          "grep -Ev '/lib(c|m|dl|rt|pthread|resolv)\\.so'\n";
    const char *given = remote->job->installation;
    char *own_program = sea_asprintf("%s/seactl", given ? given : "");
    char *prefix =
        !given ? sea_installed_path("..") : sea_asprintf("%s%s", given, access(own_program, F_OK) == 0 ? "/.." : "");
    free(own_program);
    int rc = upload_listed(remote, prefix, our_files, NULL, error);
    if (rc == 0 && !runs_there(remote)) {
        rc = given ? 0 : upload_listed(remote, prefix, their_libraries, "deps", error);
        if (rc == 0 && !runs_there(remote))
            rc = sea_fail(
                error,
                "the copy of Seatrace does not run on %s (%.*s); install it there, or name a build for it with -b",
                remote->job->destination, (int)strcspn(remote->answer, "\n"), remote->answer);
    }
    free(prefix);
    return rc;
}

/* `seactl` runs the right one, and `run` the recording. Its pid and status are left for after an interrupt. */
static int write_scripts(struct remote *remote, struct sea_error *error)
{
    char *launcher =
        sea_asprintf("folder=%s\n%s", remote->folder,
                     remote->is_installed ? "exec seactl \"$@\"\n"
                                          : "if [ -d \"$folder/deps\" ]; then export " LIBRARY_PATH "; fi\n"
                                            "exec \"$folder/bin/seactl\" \"$@\"\n");
    char *run = NULL, *script = NULL;
    sea_append_text(&run, "folder=");
    sea_append_text(&run, remote->folder);
    sea_append_text(&run, "\nset --");
    for (char **word = remote->job->program; *word; word++)
        append_word(&run, *word);
    /* The command gets its own libraries back. */
    sea_append_text(&run, "\nif [ -d \"$folder/deps\" ]; then set -- sh -c 'LD_LIBRARY_PATH=$0; "
                          "[ -n \"$0\" ] || unset LD_LIBRARY_PATH; exec \"$@\"' \"$LD_LIBRARY_PATH\" \"$@\"; fi\n"
                          "sh -c 'echo $$ > \"$0/pid\"; exec sh \"$0/seactl\" \"$@\"' \"$folder\" record");
    for (char **word = remote->job->options; *word; word++)
        append_word(&run, *word);
    sea_append_text(&run, " --ssh= --binaries= --quiet -f seadb -o \"$folder/session.seadb\" -- \"$@\"\n"
                          "echo \"seatrace status=$?\" > \"$folder/status\"\n");
    arrput(run, '\0');
    sea_append_text(&script, "printf %s");
    append_word(&script, launcher);
    sea_append_text(&script, " > seactl && printf %s");
    append_word(&script, run);
    sea_append_text(&script, " > run\n");
    arrput(script, '\0');
    int status = run_script(remote, script);
    free(launcher);
    arrfree(run);
    arrfree(script);
    return status ? sea_fail(error, "cannot write to %s's temporary folder; make room there", remote->job->destination)
                  : 0;
}

static int estimate_clock(struct remote *remote, struct sea_clock_estimate *estimate, struct sea_error *error)
{
    char *command = sea_asprintf("sh %s/seactl clock-echo", remote->folder);
    int rc = sea_ssh_estimate_clock(&remote->ssh, command, estimate);
    free(command);
    return rc < 0 ? sea_fail(error, "cannot read the clock of %s; check the connection", remote->job->destination) : 0;
}

/* Two machines' sessions are aligned by their wall clocks, so the session gets the one of this machine. */
static int store_clock(const struct sea_remote_job *job, const struct sea_clock_estimate both[2],
                       struct sea_error *error)
{
    long long offset = (both[0].offset_ns + both[1].offset_ns) / 2, wall_ahead = sea_wall_ns() - sea_now_ns() - offset;
    long long within =
        SEA_MAX(both[0].error_ns, both[1].error_ns) + (llabs(both[1].offset_ns - both[0].offset_ns) + 1) / 2;
    sqlite3 *db;
    if (sea_schema_open(job->session_path, SQLITE_OPEN_READWRITE, &db, error) < 0)
        return -1;
    char *sql =
        sea_asprintf("INSERT OR REPLACE INTO meta SELECT replace(key, '_ts', '_wall_ns'), value + %lld FROM meta"
                     " WHERE key IN ('start_ts', 'end_ts');"
                     "INSERT OR REPLACE INTO meta VALUES('clock_offset_ns', %lld), ('clock_error_ns', %lld)",
                     wall_ahead, offset, within);
    int rc = sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK
                 ? 0
                 : sea_fail(error, "cannot write %s: %s; make room", job->session_path, sqlite3_errmsg(db));
    free(sql);
    sqlite3_close(db);
    sea_log("the clock of %s is %s %s this machine's, give or take %s", job->destination,
            sea_duration_text(llabs(offset)).text, offset < 0 ? "behind" : "ahead of", sea_duration_text(within).text);
    return rc;
}

/* An interrupt here ends only ssh. Sets the status, and returns whether there is a session. */
static int await_end(struct remote *remote, int *status)
{
    if (run_script(remote,
                   "[ -s status ] || kill \"$(cat pid)\"\n"
                   "while [ ! -s status ] && kill -0 \"$(cat pid)\" 2>/dev/null; do sleep 0.1 || sleep 1; done\n"
                   "[ -s status ] || sleep 1\n"
                   "cat status; if [ -f session.seadb ]; then echo 'seatrace session='; fi\n") != 0)
        return -1;
    char *text = answered(remote, "status"), *session = answered(remote, "session");
    if (text)
        *status = (int)strtol(text, NULL, 10);
    bool has_session = session;
    free(text);
    free(session);
    return has_session;
}

static int record(struct remote *remote, int *status, struct sea_error *error)
{
    const struct sea_remote_job *job = remote->job;
    struct sea_clock_estimate clocks[2];
    if (estimate_clock(remote, &clocks[0], error) < 0)
        return -1;
    if (sea_os_interrupted())
        return sea_fail(error, "interrupted");
    char *run = sea_asprintf("sh %s/run", remote->folder),
         *fetch = sea_asprintf("cat %s/session.seadb", remote->folder);
    *status = sea_ssh_run(&remote->ssh, run, job->output_to_stderr);
    int rc = await_end(remote, status);
    if (rc > 0 && estimate_clock(remote, &clocks[1], error) < 0)
        clocks[1] = clocks[0];
    if (rc < 0 || (rc > 0 && sea_ssh_transfer(&remote->ssh, fetch, NULL, job->session_path) != 0))
        rc = sea_fail(error, "cannot bring the session back");
    else if (rc > 0 && store_clock(job, clocks, error) < 0)
        rc = -1;
    free(run);
    free(fetch);
    remote->keeps_folder = rc < 0;
    return rc < 0 ? sea_fail(error, "%s; look for it in %s on %s", error->text, remote->folder, job->destination) : rc;
}

int sea_record_remotely(const struct sea_remote_job *job, int *status, struct sea_error *error)
{
    char *socket_dir = sea_make_socket_folder(error);
    if (!socket_dir)
        return -1;
    struct remote remote = { job, { job->destination, sea_asprintf("%s/ssh", socket_dir) } };
    int rc = greet(&remote, error) < 0 || (!remote.is_installed && install(&remote, error) < 0) ||
                     write_scripts(&remote, error) < 0
                 ? -1
                 : record(&remote, status, error);
    if (remote.folder && !remote.keeps_folder) {
        char *removal = sea_asprintf("cd / && rm -rf %s\n", remote.folder);
        run_script(&remote, removal);
        free(removal);
    }
    sea_ssh_close(&remote.ssh);
    sea_os_remove_folder(socket_dir);
    FREE_ALL(socket_dir, remote.ssh.control_path, remote.folder, remote.answer);
    return rc;
}
