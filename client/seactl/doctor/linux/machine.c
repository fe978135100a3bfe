#include "client/seactl/doctor/doctor.h"

#include "base/memory.h"
#include "base/os.h"
#include "client/seactl/doctor/linux/sources.h"
#include "proto/cycles.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

#define SYSTEM_SOCKET "/run/seatrace/socket"
#define CLOCK_FOLDER "/sys/devices/system/clocksource/clocksource0/"

static void check_daemon(struct sea_doctor *doctor)
{
    if (!sea_check_daemon_answers(doctor))
        return;
    const Sea__Ctl__Reply *status = doctor->status;
    if (strcmp(status->daemon_version, SEA_VERSION) != 0) {
        sea_doctor_warn(doctor, "daemon", "restart it: sudo systemctl restart seatraced",
                        "seatraced is version %s and seactl " SEA_VERSION, status->daemon_version);
    } else if (!getenv("SEATRACE_SOCKET") && strcmp(sea_socket_in_use(), SYSTEM_SOCKET) != 0 &&
               access(SYSTEM_SOCKET, F_OK) == 0) {
        sea_doctor_warn(doctor, "daemon", "to record system services: export SEATRACE_SOCKET=" SYSTEM_SOCKET,
                        "your own seatraced answers at %s, and hides the system's", sea_socket_in_use());
    } else {
        sea_doctor_pass(doctor, "daemon", "seatraced " SEA_VERSION " (pid %d) answers at %s", status->daemon_pid,
                        sea_socket_in_use());
    }
}

static bool is_listed(const struct group *group, const char *user)
{
    for (char **member = group->gr_mem; *member; member++)
        if (strcmp(*member, user) == 0)
            return true;
    return false;
}

static void check_permissions(struct sea_doctor *doctor)
{
    static const char limited[] = "you may record only your own processes, and not the kernel";
    const struct group *group = getgrnam("seatrace");
    const struct passwd *user = getpwuid(geteuid());
    const Sea__Ctl__Reply *status = doctor->status;
    if (status && access(status->state_dir, X_OK) < 0)
        sea_doctor_fail(doctor, "permissions", "give it and the folders above it at least mode 711",
                        "you cannot reach the sessions in %s", status->state_dir);
    else if (status ? status->is_privileged : geteuid() == 0 || (group && group_member(group->gr_gid)))
        sea_doctor_pass(doctor, "permissions", "you may record all processes and read all sessions");
    else if (!group)
        sea_doctor_warn(doctor, "permissions",
                        "create the group with 'sudo systemd-sysusers', join it and restart the daemon",
                        "%s: there is no group seatrace", limited);
    else if (group_member(group->gr_gid))
        sea_doctor_warn(doctor, "permissions", "sudo systemctl restart seatraced",
                        "%s: the daemon is older than the group seatrace", limited);
    else if (user && is_listed(group, user->pw_name))
        sea_doctor_warn(doctor, "permissions", "log in again, or run 'newgrp seatrace'",
                        "%s: you joined the group seatrace after this login", limited);
    else
        sea_doctor_warn(doctor, "permissions", "sudo usermod -aG seatrace $USER, and log in again", "%s", limited);
}

static void check_clock(struct sea_doctor *doctor)
{
    char *current = sea_read_file(CLOCK_FOLDER "current_clocksource", 64, NULL);
    char *available = sea_read_file(CLOCK_FOLDER "available_clocksource", 1024, NULL);
    if (current)
        current[strcspn(current, "\n")] = '\0';
    bool is_counter = current && strcmp(current, SEA_CYCLES_CLOCKSOURCE) == 0;
    if (doctor->status && is_counter != (strcmp(doctor->status->clock, SEA_CYCLES_CLOCKSOURCE) == 0))
        sea_doctor_warn(doctor, "clock", "sudo systemctl restart seatraced",
                        "the clock source has changed since the daemon started");
    else if (is_counter)
        sea_doctor_pass(doctor, "clock", "the clock source is %s, the fastest to read", current);
    else
        sea_doctor_warn(doctor, "clock",
                        available && strstr(available, SEA_CYCLES_CLOCKSOURCE " ")
                            ? "echo " SEA_CYCLES_CLOCKSOURCE " | sudo tee " CLOCK_FOLDER "current_clocksource"
                            : "times are right as they are; 'dmesg | grep clocksource' says why the kernel chose it",
                        "the clock source is %s and not " SEA_CYCLES_CLOCKSOURCE ", so each event costs more",
                        current ? current : "unknown");
    free(current);
    free(available);
}

/* It is the daemon that traces, with mounts and rights of its own. Without one, `record` does it as this user. */
static void check_tracefs(struct sea_doctor *doctor)
{
    int cause = access("/sys/kernel/tracing/instances", W_OK) < 0 ? errno : 0;
    if (doctor->status && *doctor->status->kernel_problem)
        sea_doctor_add_error(doctor, "tracefs", SEA_VERDICT_WARNING, doctor->status->kernel_problem);
    else if (doctor->status || !cause)
        sea_doctor_pass(doctor, "tracefs", "%s can trace the kernel", doctor->status ? "the daemon" : "you");
    else if (cause == ENOENT)
        sea_doctor_warn(doctor, "tracefs", "sudo mount -t tracefs nodev /sys/kernel/tracing",
                        "it is not mounted, so --kernel will fail");
    else
        sea_doctor_warn(doctor, "tracefs", "use the system's daemon: sudo systemctl start seatraced",
                        "you may not write to it, so --kernel will fail");
}

void sea_check_machine(struct sea_doctor *doctor)
{
    check_daemon(doctor);
    check_permissions(doctor);
    check_clock(doctor);
    check_tracefs(doctor);
    sea_check_sampling(doctor);
}
