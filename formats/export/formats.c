#include "base/text.h"
#include "formats/export/job.h"

#include <strings.h>

#define NO_ANNOTATIONS (SEA_OMITS(ARGS) | SEA_OMITS(FLOWS))
#define ONLY_DRAWN (SEA_OMITS(HEAP) | SEA_OMITS(KERNEL) | SEA_OMITS(LOSSES))
#define NOT_IN_A_GRAPH (ONLY_DRAWN | SEA_OMITS(INSTANTS) | SEA_OMITS(ARGS))
#define ONLY_SLICES (NOT_IN_A_GRAPH | SEA_OMITS(COUNTERS) | SEA_OMITS(FLOWS))

/* An extension comes before any shorter one that it ends in. */
const struct sea_format sea_formats[] = {
    { "json", ".json", sea_export_json, SEA_OMITS(HEAP), 256, .needs_events = true },
    { "perfetto", ".pftrace", sea_export_perfetto, SEA_OMITS(HEAP), 512, .needs_events = true },
    { "systrace", ".systrace", sea_export_systrace, SEA_OMITS(HEAP) | NO_ANNOTATIONS | SEA_OMITS(LOSSES), 256,
      .needs_events = true },
    { "ctf", ".ctf", sea_export_ctf, .destination = SEA_TO_FOLDER, .wrote_file = sea_is_ctf_file,
      .needs_events = true },
    { "projections", ".projections", sea_export_projections, ONLY_DRAWN | SEA_OMITS(ARGS), .destination = SEA_TO_FOLDER,
      .wrote_file = sea_is_projections_file, .needs_events = true },
    { "btf", ".btf", sea_export_btf, ONLY_DRAWN | NO_ANNOTATIONS, .needs_events = true },
    { "qt", ".qtd", sea_export_qt, ONLY_DRAWN | SEA_OMITS(FLOWS), 256, .needs_events = true },
    { "gv", ".gv", sea_export_gv, NOT_IN_A_GRAPH, 1 },
    { "dgml", ".dgml", sea_export_dgml, NOT_IN_A_GRAPH, 4 },
    { "stat", ".stat.csv", sea_export_stat, ONLY_SLICES },
    { "pprof", ".pprof", sea_export_pprof, ONLY_SLICES, .is_flame_graph = true },
    { "folded", ".folded", sea_export_folded, ONLY_SLICES, .is_flame_graph = true },
    { "sqlite", ".sqlite", sea_export_sqlite, .destination = SEA_TO_FILE },
    { "csv", ".csv", sea_export_csv, ONLY_SLICES, .needs_events = true },
    { "seadb", SEA_FILE_EXTENSION, sea_export_seadb, .destination = SEA_TO_FILE, .is_whole_only = true },
    { "perfmap", ".map", sea_export_perf_map },
    { 0 },
};

const struct sea_format *sea_format_named(const char *name)
{
    for (const struct sea_format *format = sea_formats; format->name; format++)
        if (strcasecmp(name, format->name) == 0)
            return format;
    return NULL;
}

static bool ends_in(const char *path, size_t length, const char *extension)
{
    return length >= strlen(extension) &&
           strncasecmp(path + length - strlen(extension), extension, strlen(extension)) == 0;
}

const struct sea_format *sea_format_of_path(const char *path)
{
    size_t length = strlen(path) - (sea_has_suffix(path, SEA_GZIP_EXTENSION) ? strlen(SEA_GZIP_EXTENSION) : 0);
    while (length && strchr(SEA_SEPARATORS, path[length - 1]))
        length--;
    for (const struct sea_format *format = sea_formats; format->name; format++)
        if (ends_in(path, length, format->extension))
            return format;
    return NULL;
}
