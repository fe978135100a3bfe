/* exporting.h: writing a session to a file, for `export` and `record`. */
#pragma once

#include "client/seactl/cli/command.h"
#include "formats/export/export.h"

/* The page of `report --html`. It needs the viewer, and so is not among sea_formats. */
extern const struct sea_format sea_format_html;

/* By its name, else by the path's extension, else the default. Both may be NULL. Exits on wrong usage, which for a
 * command includes an extension that no format has. */
const struct sea_format *sea_choose_format(const struct sea_command *command, const char *name, const char *path);

/* Fails as writing would, but before there is anything to lose. */
int sea_check_export(const struct sea_format *format, const char *path, struct sea_error *error);

/* Shows progress, and ends with the outcome on standard error. The caller sets the job's reader and filters. */
int sea_write_export(struct sea_export job, const struct sea_format *format, const char *path, struct sea_error *error);
