/* Takes the viewer's place in a build without it. */
#include "client/seactl/view/html_report.h"
#include "client/seactl/view/server.h"

#define ABSENT "this seactl was built without the viewer; copy the session to a machine that has it"

int sea_view_serve(const struct sea_view_options *options, struct sea_error *error)
{
    (void)options;
    return sea_fail(error, ABSENT);
}

int sea_write_html_report(struct sea_reader *reader, const struct sea_selection *selection, enum sea_measure measure,
                          FILE *stream, struct sea_error *error)
{
    (void)reader, (void)selection, (void)measure, (void)stream;
    return sea_fail(error, ABSENT);
}
