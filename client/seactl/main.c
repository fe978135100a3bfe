#include "base/memory.h"
#include "client/seactl/cli/command.h"
#include "client/seactl/command_list.h"

#include <errno.h>
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>

#define AS_DECLARATION(name) extern const struct sea_command sea_command_##name;
#define AS_POINTER(name) &sea_command_##name,
SEA_COMMANDS(AS_DECLARATION)
static const struct sea_command *const commands[] = { SEA_COMMANDS(AS_POINTER) };

static void print_help(FILE *stream)
{
    static const char *const titles[SEA_SECTION_COUNT] = { "Record", "Manage sessions", "Read a session", "Set up" };
    fputs("Usage: seactl COMMAND [OPTIONS]\n\n"
          "Shows where programs spend their time, and why they wait. It records call stacks, the programs'\n"
          "own events and the kernel's scheduling on one timeline.\n",
          stream);
    for (unsigned section = 0; section < SEA_SECTION_COUNT; section++) {
        fprintf(stream, "\n%s:\n", titles[section]);
        for (size_t i = 0; i < SEA_COUNT(commands); i++)
            if (commands[i]->section == section)
                fprintf(stream, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    }
    fputs("\nExamples:\n"
          "  seactl record -- ./program                 one program, with no daemon and no root\n"
          "  seactl report                              where its time went\n"
          "  seactl view                                its timeline, in the browser\n"
          "\n"
          "  seactl start demo                          any number of programs, through seatraced\n"
          "  seactl run -- ./program\n"
          "  seactl stop demo\n"
          "  seactl export demo -o demo.json            open it at https://ui.perfetto.dev\n"
          "\n'seactl COMMAND --help' says more.\n",
          stream);
}

static int dispatch(int argc, char **argv)
{
    if (argc == 0) {
        print_help(stderr);
        return SEA_EXIT_USAGE;
    }
    if (strcmp(*argv, "--version") == 0) {
        puts("seactl " SEA_VERSION);
        return SEA_EXIT_OK;
    }
    char *about_command[] = { argv[1], "--help", NULL };
    if (strcmp(*argv, "help") == 0 || strcmp(*argv, "--help") == 0 || strcmp(*argv, "-h") == 0) {
        if (argc == 1) {
            print_help(stdout);
            return SEA_EXIT_OK;
        }
        argc = 2;
        argv = about_command;
    }
    for (size_t i = 0; i < SEA_COUNT(commands); i++)
        if (strcmp(*argv, commands[i]->name) == 0)
            return commands[i]->run(commands[i], argc, argv);
    sea_log("there is no command '%s'; 'seactl --help' lists them", *argv);
    return SEA_EXIT_USAGE;
}

int main(int argc, char **argv)
{
    sea_log_as("seactl");
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); /* its statistics take a lock for each allocation */
    int status = dispatch(argc - 1, argv + 1);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == SEA_EXIT_OK) {
        sea_log("cannot write to standard output: %s; check where it leads", strerror(errno));
        return SEA_EXIT_FAILURE;
    }
    return status;
}
