/* The field numbers are those of RowGroup and FileMetaData in parquet.thrift. */
#include "formats/export/parquet/writer/file.h"

#include "formats/export/parquet/writer/thrift.h"

#include <errno.h>

#define MAGIC "PAR1"

static FILE *open_at_end(struct sea_parquet_file *file)
{
    FILE *stream = fopen(file->path, "ae");
    if (stream && !file->bytes) {
        fputs(MAGIC, stream);
        file->bytes = strlen(MAGIC);
    }
    return stream;
}

static int close_checked(FILE *stream)
{
    int cause = ferror(stream) ? errno : 0;
    return fclose(stream) != 0 ? -errno : -cause;
}

int sea_parquet_write_row_group(struct sea_parquet_file *file, struct sea_parquet_column *columns, int64_t rows)
{
    FILE *stream = open_at_end(file);
    if (!stream)
        return -errno;
    int64_t start = file->bytes;
    char **out = &file->row_groups;
    struct sea_parquet_output output = { .stream = stream, .offset = start, .footer = out };
    sea_thrift_list(out, 1, SEA_THRIFT_STRUCT, arrlenu(columns));
    SEA_EACH(column, columns)
        sea_parquet_column_write(column, &output);
    file->bytes = output.offset;
    sea_thrift_i64(out, 2, output.raw_bytes);
    sea_thrift_i64(out, 3, rows);
    sea_thrift_i64(out, 5, start);
    sea_thrift_i64(out, 6, file->bytes - start);
    sea_thrift_end(out, 1);
    file->row_group_count++;
    file->rows += rows;
    return close_checked(stream);
}

int sea_parquet_finish(struct sea_parquet_file *file, const struct sea_parquet_column *columns, const char *key,
                       const char *value)
{
    FILE *stream = open_at_end(file);
    if (!stream)
        return -errno;
    char *out = NULL;
    sea_thrift_i32(&out, 1, 2);
    sea_thrift_list(&out, 2, SEA_THRIFT_STRUCT, 1 + arrlenu(columns));
    sea_thrift_text(&out, 4, "schema");
    sea_thrift_i32(&out, 5, (int32_t)arrlen(columns));
    sea_thrift_end(&out, 1);
    SEA_EACH(column, columns)
        sea_parquet_describe(&out, column->name, column->chunk.type);
    sea_thrift_i64(&out, 3, file->rows);
    sea_thrift_list(&out, 4, SEA_THRIFT_STRUCT, file->row_group_count);
    sea_append_array(&out, file->row_groups);
    sea_thrift_list(&out, 5, SEA_THRIFT_STRUCT, 1);
    sea_thrift_text(&out, 1, key);
    sea_thrift_text(&out, 2, value);
    sea_thrift_end(&out, 1);
    sea_thrift_text(&out, 6, "Seatrace version " SEA_VERSION " (build 0)"); /* the form that Java's reader parses */
    /* Readers ignore the statistics of a column whose order is not given. */
    sea_thrift_list(&out, 7, SEA_THRIFT_STRUCT, arrlenu(columns));
    for (size_t i = 0; i < arrlenu(columns); i++) {
        sea_thrift_begin(&out, 1);
        sea_thrift_end(&out, 2);
    }
    sea_thrift_end(&out, 1);
    uint32_t length = (uint32_t)arrlenu(out);
    sea_append(&out, &length, sizeof(length));
    sea_append_text(&out, MAGIC);
    fwrite(out, 1, arrlenu(out), stream);
    arrfree(out);
    return close_checked(stream);
}

void sea_parquet_file_release(struct sea_parquet_file *file)
{
    free(file->path);
    arrfree(file->row_groups);
}
