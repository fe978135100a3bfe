/* An event's arguments, for every format. */
#include "analysis/values.h"
#include "formats/export/job.h"

const struct sea_annotation *sea_export_arg_from(const struct sea_export *job, const struct sea_batch *batch,
                                                 uint32_t number)
{
    const struct sea_annotation *annotation = job->without_args ? NULL : sea_batch_annotation(batch, number);
    while (annotation && annotation->type != SEA_ANNOTATION_ARG)
        annotation = sea_batch_annotation(batch, annotation->next);
    return annotation;
}

const struct sea_annotation *sea_next_element(const struct sea_batch *batch, const struct sea_annotation *arg)
{
    const struct sea_annotation *next = sea_batch_annotation(batch, arg->next);
    return next && next->type == SEA_ANNOTATION_ARG && next->label == arg->label && next->element == arg->element + 1
               ? next
               : NULL;
}

char *sea_export_arg_key(const struct sea_export *job, const struct sea_annotation *arg)
{
    return sea_arg_key(sea_or_empty(sea_reader_label(job->reader, arg->label)->name), arg);
}

char *sea_export_arg_text(const struct sea_export *job, const struct sea_value *value)
{
    if (value->type == SEA_NULL)
        return sea_strdup("");
    if (value->type == SEA_REAL)
        return sea_strdup(sea_real_text(value->real).text);
    if (value->type != SEA_STACK)
        return sea_value_text(value);
    char *lines = NULL;
    sqlite3_stmt *frame = sea_reader_select(job->reader,
                                            "SELECT coalesce(s.name, '?'), s.file, s.line FROM stack k"
                                            " LEFT JOIN symbol s ON s.id = k.symbol_id WHERE k.id = ? ORDER BY k.depth",
                                            value->integer, 0);
    while (sqlite3_step(frame) == SQLITE_ROW) {
        sea_append_format(&lines, "%s%s", lines ? "\n" : "", sea_column_text(frame, 0));
        if (sea_column_text(frame, 1))
            sea_append_format(&lines, " (%s:%d)", sea_column_text(frame, 1), sqlite3_column_int(frame, 2));
    }
    sqlite3_reset(frame);
    char *text = sea_asprintf("%.*s", (int)arrlen(lines), sea_or_empty(lines));
    arrfree(lines);
    return text;
}
