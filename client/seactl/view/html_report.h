/* html_report.h: `seactl report --html`. */
#pragma once

#include "analysis/profile/profile.h"

#include <stdio.h>

/* One page, which needs nothing else, with the statistics, the histograms and the flame graph of the selection. */
int sea_write_html_report(struct sea_reader *reader, const struct sea_selection *selection, enum sea_measure measure,
                          FILE *stream, struct sea_error *error);
