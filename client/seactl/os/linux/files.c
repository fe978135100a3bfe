#include "client/seactl/os/os.h"

#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

static mode_t default_mode(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

int sea_os_create_unique(char *pattern, const struct stat *replaced)
{
    int fd = mkostemp(pattern, O_CLOEXEC);
    if (fd >= 0)
        fchmod(fd, replaced ? replaced->st_mode & 0777 : default_mode());
    return fd;
}

static void do_nothing(int number)
{
    (void)number;
}

void sea_os_outlive_size_limit(void)
{
    signal(SIGXFSZ, do_nothing); /* unlike ignoring it, this does not reach a command that we run */
}

void sea_os_outlive_readers(void)
{
    signal(SIGPIPE, SIG_IGN);
}

bool sea_is_same_file(const char *path, const char *other)
{
    struct stat first, second;
    return stat(path, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

void sea_os_remove_folder(const char *path)
{
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

char *sea_os_path_for_itt(char *path)
{
    return path;
}
