#include "client/seactl/os/os.h"

#include "base/memory.h"
#include "client/seactl/os/system.h"

#include <uv.h>

enum { MAX_FOLDER_BYTES = 4096 };

char *sea_make_temporary_folder(const char *parent, struct sea_error *error)
{
    char usual[MAX_FOLDER_BYTES] = "/tmp";
    uv_os_tmpdir(usual, &(size_t){ sizeof(usual) });
    char *pattern = sea_asprintf("%s/seatrace-XXXXXX", parent ? parent : usual), *path = NULL;
    uv_fs_t request;
    int rc = uv_fs_mkdtemp(NULL, &request, pattern, NULL);
    if (rc == 0)
        path = realpath(request.path, NULL);
    if (!path)
        sea_error_set(error, "cannot make a folder in %s: %s; %s a local folder that you may write",
                      parent ? parent : usual, uv_strerror(rc),
                      parent ? "choose" : "set " SEA_TEMPORARY_VARIABLE " to");
    uv_fs_req_cleanup(&request);
    free(pattern);
    return path;
}
