#include "client/seactl/recording/remote.h"

int sea_record_remotely(const struct sea_remote_job *job, int *status, struct sea_error *error)
{
    (void)job, (void)status;
    return sea_fail(error, "--ssh works only on Linux; run 'seactl record' on that machine, and copy its file here");
}
