#include "daemon/producers/ingest/context/openmp_name.h"

#include "base/os.h"

#include <stdio.h>
#include <string.h>

const char *sea_openmp_name(const char *name, char text[static SEA_OPENMP_NAME_BYTES])
{
    char function[128], file[1024], line[16];
    const char *what = NULL;
    if (sscanf(name, "%127[^$]$omp$parallel:%*[0-9]@%1023[^:]:%15[0-9]", function, file, line) == 3)
        what = "parallel region";
    else if (sscanf(name, "%127[^$]$omp$barrier@%1023[^:]:%15[0-9]", function, file, line) == 3)
        what = "barrier frame";
    else if (sscanf(name, "OMP Single-;%1023[^;];%127[^;];%15[0-9]", file, function, line) == 3)
        what = "single";
    if (what && strcmp(file, "unknown") == 0)
        snprintf(text, SEA_OPENMP_NAME_BYTES, "OMP %s", what);
    else if (what)
        snprintf(text, SEA_OPENMP_NAME_BYTES, "%s %.90s:%s %s", function, sea_file_name(file), line, what);
    return what ? text : name;
}
