#include "client/seactl/os/tool.h"

#include "base/memory.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int sea_run_tool(const char *const *command, char **output)
{
    int ends[2], status = -1;
    *output = NULL;
    if (pipe2(ends, O_CLOEXEC) == 0) {
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
        pid_t pid;
        bool has_started = posix_spawnp(&pid, *command, &actions, NULL, (char *const *)command, environ) == 0;
        posix_spawn_file_actions_destroy(&actions);
        close(ends[1]);
        FILE *stream = fdopen(ends[0], "r");
        if (getdelim(output, &(size_t){ 0 }, '\0', stream) < 0 && *output)
            **output = '\0';
        fclose(stream);
        if (has_started)
            waitpid(pid, &status, 0);
    }
    if (!*output)
        *output = sea_strdup("");
    return status != -1 && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}
