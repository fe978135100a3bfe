/* Each gate is a robust futex, which the kernel marks when its owning thread dies. The list that it walks then must be
 * out of the clients' reach, so a region's entry lies in a private page just before it. The owners are threads that
 * do nothing else, as glibc keeps a list of its own for any thread that locks. */
#include "daemon/os/os.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <linux/magic.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <uv.h>

enum { REQUIRED_SEALS = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL, GATES_PER_HOLDER = ROBUST_LIST_LIMIT - 1 };

struct holder {
    struct robust_list_head head;
    uint32_t tid, gates;
    uv_sem_t is_ready;
    struct holder *next;
};

struct entry {
    struct robust_list link;
    struct robust_list *previous;
    struct holder *holder;
};

static void keep(void *argument)
{
    struct holder *holder = argument;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    syscall(SYS_set_robust_list, &holder->head, sizeof(holder->head));
    holder->tid = (uint32_t)gettid();
    uv_sem_post(&holder->is_ready);
    for (;;)
        pause();
}

static struct holder *find_holder(void)
{
    static struct holder *holders;
    for (struct holder *holder = holders; holder; holder = holder->next)
        if (holder->gates < GATES_PER_HOLDER)
            return holder;
    struct holder *holder = SEA_NEW(struct holder);
    holder->head.list.next = &holder->head.list;
    holder->head.futex_offset = sizeof(struct entry) + offsetof(struct sea_control, gate.owner);
    uv_sem_init(&holder->is_ready, 0);
    uv_thread_t thread;
    if (uv_thread_create(&thread, keep, holder) < 0) {
        free(holder);
        return NULL;
    }
    uv_sem_wait(&holder->is_ready);
    holder->next = holders;
    return holders = holder;
}

static struct entry *entry_of(const struct sea_region *region)
{
    return (struct entry *)region->control - 1;
}

static void enlist(const struct sea_region *region, struct holder *holder)
{
    struct robust_list *head = &holder->head.list;
    struct entry *entry = entry_of(region);
    *entry = (struct entry){ { head->next }, head, holder };
    if (head->next != head)
        ((struct entry *)head->next)->previous = &entry->link;
    holder->gates++;
    region->control->gate.owner = holder->tid;
    __atomic_store_n(&head->next, &entry->link, __ATOMIC_RELEASE); /* we may be killed between any two stores */
}

static void delist(const struct sea_region *region)
{
    struct entry *entry = entry_of(region);
    region->control->gate.owner = SEA_OWNER_GONE;
    __atomic_store_n(&entry->previous->next, entry->link.next, __ATOMIC_RELEASE);
    if (entry->link.next != &entry->holder->head.list)
        ((struct entry *)entry->link.next)->previous = entry->previous;
    entry->holder->gates--;
}

static int check(int fd, const struct sea_layout *layout, struct sea_error *error)
{
    struct stat status;
    struct statfs system;
    int seals = fcntl(fd, F_GET_SEALS);
    /* Huge pages can be sealed too, but touching one faults when the pool is empty. */
    if (seals < 0 || (seals & REQUIRED_SEALS) != REQUIRED_SEALS || fstatfs(fd, &system) < 0 ||
        system.f_type != TMPFS_MAGIC)
        return sea_fail(error, "its memory is not a sealed memfd");
    if (fstat(fd, &status) < 0 || (uint64_t)status.st_size != layout->size)
        return sea_fail(error, "its memory is not of the size that it states");
    return 0;
}

int sea_os_region_map(struct sea_region *region, const struct sea_offer *offer, struct sea_error *error)
{
    const struct sea_layout layout = offer->layout;
    const int fd = offer->attached_fd;
    if (check(fd, &layout, error) < 0)
        return -1;
    struct holder *holder = find_holder();
    if (!holder)
        return sea_fail(error, "the daemon cannot start a thread");

    size_t page = (size_t)getpagesize();
    char *start =
        mmap(NULL, page + layout.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED ||
        mmap(start + page, layout.size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED) {
        sea_error_set(error, "its memory cannot be mapped: %s", strerror(errno));
        if (start != MAP_FAILED)
            munmap(start, page + layout.size);
        return -1;
    }
    madvise(start + page, layout.size, MADV_DONTFORK);
    *region = (struct sea_region){ (struct sea_control *)(start + page), layout };
    enlist(region, holder);
    return 0;
}

void sea_os_region_unmap(struct sea_region *region)
{
    size_t page = (size_t)getpagesize();
    delist(region);
    munmap((char *)region->control - page, page + region->layout.size);
    region->control = NULL;
}

void sea_os_free_pages(void *start, size_t bytes)
{
    size_t page = (size_t)getpagesize(), skipped = -(uintptr_t)start % page;
    if (bytes > skipped)
        madvise((char *)start + skipped, (bytes - skipped) / page * page, MADV_REMOVE);
}

void sea_os_wake(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}
