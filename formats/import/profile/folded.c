/* Folded stacks: a line for each, as "outer;inner COUNT". */
#include "formats/import/profile/profile.h"

#include "base/text.h"
#include "base/units.h"
#include "formats/import/lines.h"

#include <math.h>

enum { MAX_LINE_BYTES = 16 << 20 };

static const char *period;

/* Cuts the count off the line. Negative if it has none. */
static double cut_count(char *line)
{
    char *space = line + strlen(line), *end;
    while (space > line && *space != ' ' && *space != '\t')
        space--;
    if (space == line || space[1 + strspn(space + 1, "0123456789.")])
        return -1;
    double count = strtod(space + 1, &end);
    *space = '\0';
    return *end ? -1 : count;
}

static int read_folded(struct sea_import_buffer *buffer, struct sea_input *input, struct sea_error *error)
{
    int64_t period_ns = SEA_NS_PER_MS, ts = 0;
    struct sea_error why;
    if (period && sea_parse_duration(period, &period_ns, &why) < 0)
        return sea_fail(error, "--period: %s", why.text);
    struct sea_lines lines = { buffer, input, MAX_LINE_BYTES, error };
    for (char *line; (line = sea_lines_next(&lines));) {
        if (!*line || sea_starts_with(line, "# "))
            continue;
        double weight = lines.is_cut ? -1 : cut_count(line) * (double)period_ns;
        if (weight < 0 || weight >= (double)(SEA_MAX_TIME - ts)) {
            sea_lines_reject(&lines);
            continue;
        }
        for (char *name; (name = strsep(&line, ";"));)
            sea_buffer_push_frame(buffer, sea_buffer_code(buffer, (struct sea_symbol){ sea_trim(name) }));
        sea_profile_add(buffer, input, &ts, llround(weight), true, false);
    }
    int rc = sea_lines_finish(&lines, "a stack and a count");
    if (rc == 0 && !period)
        sea_target_warn(
            buffer->target,
            "%s does not say what it counts, so each is taken to be 1 ms; 'seactl import --period' sets that",
            input->path);
    return rc;
}

/* Much text ends in a number, so most lines must, and with several frames unless the name tells. */
static bool is_folded(const struct sea_input *input)
{
    char *head = sea_strdup(input->head);
    bool has_frames = strstr(input->path, ".folded") || strstr(input->path, ".collapsed");
    int balance = 0;
    for (char *rest = head, *line;
         (line = strsep(&rest, input->line_end)) && (rest || input->head_bytes < SEA_HEAD_BYTES);) {
        if (!*(line = sea_trim(line)) || sea_starts_with(line, "# "))
            continue;
        bool has_count = cut_count(line) >= 0;
        has_frames |= has_count && strchr(line, ';');
        balance += has_count ? 1 : -1;
    }
    free(head);
    return has_frames && balance >= 0 && strlen(input->head) == input->head_bytes;
}

const struct sea_importer sea_folded_importer = {
    .name = "folded stacks",
    .help = "lines of 'outer;inner COUNT', as for a flame graph",
    .options =
        (const struct sea_importer_option[]){
            { "period", "TIME", "what a count of folded stacks stands for (1ms)", &period }, { 0 } },
    .recognises = is_folded,
    .buffer = read_folded,
};
