/* The page of `report --html` as a format, for `export` and `record`. */
#include "analysis/profile/profile.h"
#include "client/seactl/sessions/exporting.h"
#include "client/seactl/view/html_report.h"
#include "formats/export/job.h"

static int write_html(const struct sea_export *job, struct sea_error *error)
{
    if (job->is_gzipped || job->min_duration_ns || job->only_complete)
        return sea_fail(error, "the format html cannot be compressed, and takes no --min-duration or --complete-only");
    struct sea_selection selection = { job->window, .domains = job->domains, .processes = job->processes,
                                       .progress = job->progress };
    return sea_write_html_report(job->reader, &selection, sea_default_measure(job->reader), job->stream, error);
}

/* A summary holds no single events, so there is no point in listing those that it leaves out. */
const struct sea_format sea_format_html = { .name = "html",
                                            .extension = ".html",
                                            .help = "the page of 'seactl report --html'",
                                            .write = write_html,
                                            .holds = SEA_ALL_CONTENTS,
                                            .takes_statistics = true };
