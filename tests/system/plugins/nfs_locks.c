/* Preloaded, it makes flock() what NFS makes it: for a file, a lock on all its bytes, which needs the right to write.
 * A folder's lock holds on one machine only, and each process stands for a machine. */
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

int flock(int fd, int operation) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISDIR(status.st_mode))
        return 0;
    return fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = operation & LOCK_EX ? F_WRLCK : F_RDLCK });
}
