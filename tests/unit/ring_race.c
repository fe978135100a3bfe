/* Threads write through the collector while this one reads as the daemon does. It is built with TSan. */
#include "tests/unit/suite.h"

#include "client/collector/core/link.h"
#include "client/collector/itt/abi.h"
#include "daemon/producers/ring/definitions.h"
#include "daemon/producers/ring/reader.h"
#include "proto/cycles.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { THREADS = 3, TASKS = 60000, NAMES = 3000, BUFFER_WORDS = 3 * SEA_BLOCK_WORDS };

static struct itt_domain *(*domain_create)(const char *);
static struct itt_string *(*string_handle_create)(const char *);
static void (*task_begin)(struct itt_domain *, struct sea_id, struct sea_id, struct itt_string *);
static void (*task_end)(struct itt_domain *);
static _Atomic int finished;
static char folder[] = "/tmp/sea-ring-XXXXXX";
static struct sockaddr_un address = { .sun_family = AF_UNIX };

/* Before the collector's own constructor reads the environment. */
__attribute__((constructor(101))) static void choose_socket(void)
{
    snprintf(address.sun_path, sizeof(address.sun_path), "%s/socket", mkdtemp(folder));
    setenv("SEATRACE_SOCKET", address.sun_path, 1);
    setenv("CK_FORK", "no", 1);
}

/* TSan follows addresses, so this view has the very ones that the collector writes to. */
static const struct sea_region *map_region(int connection)
{
    static struct sea_region region;
    struct sea_hello hello;
    _Alignas(struct cmsghdr) char space[CMSG_SPACE(sizeof(int))];
    struct msghdr message = { .msg_iov = &(struct iovec){ &hello, sizeof(hello) },
                              .msg_iovlen = 1,
                              .msg_control = space,
                              .msg_controllen = sizeof(space) };
    ck_assert(recvmsg(connection, &message, 0) == sizeof(hello));
    int fd;
    memcpy(&fd, space + CMSG_LEN(0), sizeof(fd));
    region.layout = sea_layout_for(hello.block_count);
    region.control = mmap(NULL, region.layout.size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    struct sea_own_region *own = &sea_link_current()->region;
    own->control = region.control;
    for (size_t i = 0; i * SEA_PART_BYTES < region.layout.size; i++)
        own->parts[i] = (char *)region.control + i * SEA_PART_BYTES;
    return &region;
}

static const struct sea_region *load_collector(void)
{
    static struct itt_api_entry entries[] = {
        { "__itt_domain_create", (void **)&domain_create, .group = 1 },
        { "__itt_string_handle_create", (void **)&string_handle_create, .group = 1 },
        { "__itt_task_begin", (void **)&task_begin, .group = 1 },
        { "__itt_task_end", (void **)&task_end, .group = 1 },
        { 0 },
    };
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    ck_assert(bind(listener, (struct sockaddr *)&address, sizeof(address)) == 0 && listen(listener, 1) == 0);
    __itt_api_init(&(struct itt_global){ .api_list = entries }, 1);
    unlink(address.sun_path);
    rmdir(folder);
    const struct sea_region *region = map_region(accept(listener, NULL, NULL));
    region->control->clock = SEA_CLOCK_CYCLES;
    region->control->buffer_words = BUFFER_WORDS;
    region->control->wait_when_full = true;
    region->control->gate.generation++;
    return region;
}

static void *emit(void *unused)
{
    struct itt_domain *domain = domain_create("race");
    for (int i = 0; i < TASKS; i++) {
        char name[16];
        snprintf(name, sizeof(name), "%d", i % NAMES);
        task_begin(domain, (struct sea_id){ i % 5 == 0 }, (struct sea_id){ 0 }, string_handle_create(name));
        task_end(domain);
    }
    finished++;
    return unused;
}

/* Each thread's names count up, so a record that is torn, repeated or skipped shows. */
static void check_batch(const struct sea_ring_batch *batch, const struct sea_definitions *definitions, long *events)
{
    for (uint32_t at = 0, words; at < batch->count; at += words) {
        struct sea_record record = { SEA_RECORD_TASK_BEGIN, .label = sea_label(0, sea_short_name(batch->words[at])) };
        words = batch->words[at] & SEA_TAG_MASK ? 1 : sea_record_decode(batch->words + at, batch->count - at, &record);
        if (record.kind < SEA_RECORD_TASK_BEGIN)
            continue;
        const char *name = sea_defined(definitions, SEA_DEFINE_STRING, sea_label_name(record.label));
        if (!name || strtol(name, NULL, 10) != *events / 2 % NAMES)
            ck_abort_msg("event %ld is named %s", *events, name);
        ++*events;
    }
}

START_TEST(every_record_arrives_once_and_in_order)
{
    const struct sea_region *region = load_collector();
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, emit, NULL);

    static struct sea_ring_batch batch;
    struct sea_ring_reader readers[THREADS] = { 0 };
    struct sea_block_pool pool = { 0 };
    struct sea_definitions definitions = { 0 };
    long events[THREADS] = { 0 };
    for (bool is_last = false, is_sound = true; !is_last; sched_yield()) {
        is_last = finished == THREADS;
        for (uint32_t slot = 0; slot < THREADS; slot++) {
            is_sound &= sea_ring_reader_begin(&readers[slot], region, slot) &&
                        sea_definitions_update(&definitions, region, SIZE_MAX) == 0;
            while (is_sound && sea_ring_pending(&readers[slot])) {
                is_sound &= sea_ring_read(&readers[slot], region, slot, &pool, &batch);
                check_batch(&batch, &definitions, &events[slot]);
            }
        }
        if (!is_sound)
            ck_abort_msg("a ring is malformed");
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        ck_assert_int_eq(events[i], 2L * TASKS);
    }
    ck_assert_uint_gt(pool.returned, 10 * region->control->blocks_opened);
    sea_definitions_release(&definitions);
}
END_TEST

SEA_TEST_MAIN(every_record_arrives_once_and_in_order)
