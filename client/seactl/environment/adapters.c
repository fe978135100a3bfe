#include "client/seactl/environment/adapters.h"

#include "base/memory.h"

#include <signal.h>
#include <string.h>
#include <strings.h>

#define PRELOADED(name) \
    name, "libseatrace-" name ".so", "LD_PRELOAD", .is_list = true, .filter = "libseatrace-preload-" name ".so"

/* client/adapters/NAME builds each file. */
const struct sea_adapter sea_adapters[] = {
    { "python", "seatrace/python", "PYTHONPATH", .is_list = true, .traces_calls = true,
      .if_silent = "Python must be started without -I, -E and -S, and with PYTHONPATH as seactl sets it" },
    { PRELOADED("functions"), .traces_calls = true,
      .if_silent = "compile with -finstrument-functions, or with Clang's -fxray-instrument, and link dynamically" },
    { PRELOADED("locks") },
    { PRELOADED("heap") },
    { PRELOADED("mpi"), .if_silent = "a rank must reach MPI_Init on this host, and be linked dynamically with MPI" },
    { PRELOADED("openmp"),
      .if_silent = "the program must be linked dynamically with OpenMP, and run a parallel region" },
    { PRELOADED("atrace") },
    { "nvtx", "libseatrace-nvtx.so", "NVTX_INJECTION64_PATH", .is_default = true },
    { "kokkos", "libseatrace-kokkos.so", SEA_KOKKOS_VARIABLE, .is_default = true, .alias = SEA_OLD_KOKKOS_VARIABLE },
    { "kokkos", "libseatrace-kokkos.so", SEA_OLD_KOKKOS_VARIABLE, .is_list = false },
    { 0 },
};

static const char *known_names(void)
{
    static char names[256];
    size_t length = 0;
    for (const struct sea_adapter *adapter = sea_adapters; adapter->name; adapter++)
        if (adapter == sea_adapters || strcmp(adapter->name, adapter[-1].name) != 0)
            length +=
                (size_t)snprintf(names + length, sizeof(names) - length, "%s%s", length ? ", " : "", adapter->name);
    return names;
}

const struct sea_option *sea_adapter_options(struct sea_adapter_choice *choice)
{
    static char help[320];
    snprintf(help, sizeof(help), "load adapters: %s", known_names());
    const struct sea_option rows[] = {
        { "with", "LIST", help, .list = &choice->lists, .only_on = "Linux" },
        { "heap", NULL, "record malloc and free too; the same as --with heap", .flag = &choice->heap,
          .only_on = "Linux" },
        { "include", "GLOB", "trace only the calls with such a name, file or module", .list = &choice->includes,
          .only_on = "Linux" },
        { "exclude", "GLOB", "do not trace such calls", .list = &choice->excludes, .only_on = "Linux" },
        { "no-mute", NULL, "go on tracing functions that are very short and frequent", .flag = &choice->keeps_all_calls,
          .only_on = "Linux" },
        { 0 },
    };
    static struct sea_option kept[SEA_COUNT(rows)];
    return memcpy(kept, rows, sizeof(rows));
}

/* Without the blanks around them. */
static char **words_of(const struct sea_adapter_choice *choice)
{
    char **words = NULL;
    if (choice->heap)
        arrput(words, sea_strdup("heap"));
    SEA_EACH(list, choice->lists) {
        for (const char *word = *list; *(word += strspn(word, ", ")); word += strcspn(word, ",")) {
            int length = (int)strcspn(word, ",");
            while (word[length - 1] == ' ')
                length--;
            arrput(words, sea_asprintf("%.*s", length, word));
        }
    }
    return words;
}

bool sea_adapter_is_chosen(const struct sea_adapter_choice *choice, const struct sea_adapter *adapter)
{
    char **words = words_of(choice);
    bool is_chosen = false;
    SEA_EACH(word, words)
        is_chosen |= strcasecmp(*word, adapter->name) == 0;
    sea_free_texts(words);
    return is_chosen;
}

void sea_explain_silent_adapters(const struct sea_adapter_choice *choice, struct sea_reader *recording, int status)
{
    bool has_failed = status && status != 128 + SIGINT && status != 128 + SIGTERM; /* those end a recording */
    for (const struct sea_adapter *adapter = sea_adapters; adapter->name; adapter++) {
        if (!adapter->if_silent || !sea_adapter_is_chosen(choice, adapter))
            continue;
        char *sql = sea_asprintf("SELECT count(*) FROM label WHERE domain = '%s'", adapter->name);
        bool is_silent = !sea_select_int(sea_reader_db(recording), sql);
        if (is_silent && has_failed)
            sea_log("the command failed with status %d, and --with %s recorded nothing; mend that failure first",
                    status, adapter->name);
        else if (is_silent)
            sea_log("--with %s recorded nothing; %s%s", adapter->name,
                    choice->includes || choice->excludes ? "check the globs, or " : "", adapter->if_silent);
        free(sql);
    }
}

char **sea_own_adapters(const struct sea_adapter_choice *choice)
{
    char **words = words_of(choice), **paths = NULL;
    SEA_EACH(word, words)
        if (strchr(*word, '/'))
            arrput(paths, sea_strdup(*word));
    sea_free_texts(words);
    return paths;
}

static void check_globs(const struct sea_command *command, char **globs)
{
    SEA_EACH(glob, globs)
        if (!**glob || strchr(*glob, ';'))
            sea_usage_error(command, "a glob cannot be empty or have a ';'; repeat the option to give several");
}

void sea_check_adapter_choice(const struct sea_command *command, const struct sea_adapter_choice *choice)
{
    char **words = words_of(choice);
    bool traces_calls = false;
    if (choice->lists && !words)
        sea_usage_error(command, "--with needs some of %s", known_names());
    SEA_EACH(word, words) {
        const struct sea_adapter *adapter = sea_adapters;
        while (adapter->name && strcasecmp(*word, adapter->name) != 0)
            adapter++;
        if (!adapter->name && !strchr(*word, '/'))
            sea_usage_error(command, "--with: '%s' is not one of %s, nor the path of a library", *word, known_names());
        traces_calls |= adapter->traces_calls;
    }
    sea_free_texts(words);
    if (!traces_calls && (choice->includes || choice->excludes || choice->keeps_all_calls))
        sea_usage_error(command, "--include, --exclude and --no-mute are for --with python and --with functions");
    check_globs(command, choice->includes);
    check_globs(command, choice->excludes);
}

void sea_adapter_choice_free(struct sea_adapter_choice *choice)
{
    arrfree(choice->lists);
    arrfree(choice->includes);
    arrfree(choice->excludes);
}
