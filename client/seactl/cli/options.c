#include "client/seactl/cli/options.h"

#include "base/memory.h"
#include "base/units.h"

#include <getopt.h>
#include <stdio.h>
#include <strings.h>

enum { FIRST_LONG_CODE = 256, HELP_COLUMN = 28 };

void sea_usage_error(const struct sea_command *command, const char *format, ...)
{
    struct sea_error error = SEA_FORMATTED(format);
    sea_log("%s; see 'seactl %s --help'", error.text, command->name);
    exit(SEA_EXIT_USAGE);
}

static void flatten(const struct sea_option *table, struct sea_option **all)
{
    for (; table && (table->name || table->table); table++) {
        size_t first = arrlenu(*all);
        if (table->table)
            flatten(table->table, all);
        else
            arrput(*all, *table);
        if (table->heading && first < arrlenu(*all))
            (*all)[first].heading = table->heading;
    }
}

static bool is_foreign(const struct sea_option *option)
{
    return option->only_on && strcmp(option->only_on, SEA_SYSTEM_NAME) != 0;
}

static void print_help(const struct sea_command *command, const struct sea_option *options)
{
    printf("Usage: seactl %s %s\n\n%s\n\nOptions:\n", command->name, command->operands, command->details);
    const char *heading = NULL;
    SEA_EACH(option, options) {
        heading = option->heading ? option->heading : heading;
        if (is_foreign(option))
            continue;
        if (heading)
            printf("\n%s:\n", heading);
        heading = NULL;
        int width =
            option->letter ? printf("  -%c, --%s", option->letter, option->name) : printf("      --%s", option->name);
        if (option->value_name)
            width += printf(option->implied ? "[=%s]" : " %s", option->value_name);
        printf("%*s%s\n", SEA_MAX(HELP_COLUMN - width, 2), "", option->help);
    }
}

static void store_by_spec(const struct sea_command *command, const struct sea_option *option, const char *value)
{
    struct sea_error error;
    if (sea_option_store(option->spec, option->target, value ? value : "yes", "--", &error) == 0)
        return;
    if (strncmp(error.text, "--", 2) != 0) /* the message does not name the option yet */
        sea_error_set(&error, "--%s: %s", option->name, error.text);
    sea_usage_error(command, "%s", error.text);
}

static void store(const struct sea_command *command, const struct sea_option *option, const char *value)
{
    struct sea_error error;
    /* A script for both systems may switch off what only one of them has. */
    bool switches_off = option->spec && option->spec->type == SEA_OPTION_RATE && value && !sea_parse_switch(value);
    if (is_foreign(option) && !switches_off)
        sea_usage_error(command, "--%s works only on %s", option->name, option->only_on);
    else if (option->spec)
        store_by_spec(command, option, value);
    else if (option->flag)
        *option->flag = true;
    else if (option->text)
        *option->text = value;
    else if (option->list)
        arrput(*option->list, (char *)value);
    else if ((option->size ? sea_parse_size(value, option->size, &error)
                           : sea_parse_duration(value, option->duration_ns, &error)) < 0)
        sea_usage_error(command, "--%s: %s", option->name, error.text);
    else if (option->size ? *option->size == 0 : *option->duration_ns <= 0)
        sea_usage_error(command, "--%s must be more than 0", option->name);
}

static int code_of(const struct sea_option *options, const struct sea_option *option)
{
    return option->letter ? option->letter : FIRST_LONG_CODE + (int)(option - options);
}

static void read_options(const struct sea_command *command, int argc, char **argv, const struct sea_option *options,
                         bool stops_at_operand)
{
    struct option *names = NULL;
    char *letters = NULL;
    if (stops_at_operand)
        arrput(letters, '+');
    arrput(letters, ':');
    SEA_EACH(option, options) {
        int value = !option->value_name ? no_argument : option->implied ? optional_argument : required_argument;
        arrput(names, ((struct option){ option->name, value, NULL, code_of(options, option) }));
        if (option->letter)
            arrput(letters, option->letter);
        if (option->letter && value == required_argument)
            arrput(letters, ':');
    }
    arrput(names, (struct option){ 0 });
    arrput(letters, '\0');

    optind = 0;
    for (int code; (code = getopt_long(argc, argv, letters, names, NULL)) != -1;) {
        if (code == ':')
            sea_usage_error(command, "%s needs a value", argv[optind - 1]);
        if (code == '?' && optopt > 0 && optopt < FIRST_LONG_CODE)
            sea_usage_error(command, "'%s' has no option -%c", command->name, optopt);
        if (code == '?')
            sea_usage_error(command, "'%s' has no option %s", command->name, argv[optind - 1]);
        SEA_EACH(option, options)
            if (code == code_of(options, option))
                store(command, option, optarg ? optarg : option->implied);
    }
    arrfree(names);
    arrfree(letters);
}

char **sea_parse_options(const struct sea_command *command, int argc, char **argv, const struct sea_option *options,
                         int min_operands, int max_operands)
{
    bool wants_help = false;
    struct sea_option *all = NULL;
    flatten(options, &all);
    const struct sea_option help = { "help", NULL, "show this text", 'h', .flag = &wants_help };
    size_t common = 0, count = arrlenu(all);
    while (common < count && !all[common].heading)
        common++;
    arrput(all, help);
    memmove(all + common + 1, all + common, (count - common) * sizeof(*all));
    all[common] = help;
    read_options(command, argc, argv, all, max_operands == SEA_COMMAND_LINE);
    if (wants_help)
        print_help(command, all);
    arrfree(all);
    if (wants_help)
        exit(SEA_EXIT_OK);
    if (argc - optind < min_operands)
        sea_usage_error(command, "something is missing: seactl %s %s", command->name, command->operands);
    if (max_operands != SEA_COMMAND_LINE && argc - optind > max_operands)
        sea_usage_error(command, "'%s' is one argument too many", argv[optind + max_operands]);
    return argv + optind;
}

uint32_t sea_parse_count(const struct sea_command *command, const char *option, const char *text)
{
    if (!text)
        return 0;
    char *end;
    long long count = strtoll(text, &end, 10);
    if (*end || count <= 0 || count > INT32_MAX)
        sea_usage_error(command, "%s takes a whole number from 1 on, not '%s'", option, text);
    return (uint32_t)count;
}

int sea_choose(const struct sea_command *command, const char *option, const char *word, const char *const *choices)
{
    char all[256] = "";
    for (int i = 0; choices[i]; i++) {
        if (strcasecmp(choices[i], word) == 0)
            return i;
        snprintf(all + strlen(all), sizeof(all) - strlen(all), "%s%s",
                 !i               ? ""
                 : choices[i + 1] ? ", "
                                  : " or ",
                 choices[i]);
    }
    sea_usage_error(command, "--%s: '%s' is not one of %s", option, word, all);
}
