#include "daemon/kernel/ftrace/linux/pages.h"

#include "base/queue.h"
#include "storage/format/model.h"

#include <errno.h>
#include <fcntl.h>
#include <kbuffer.h>
#include <unistd.h>

struct cpu {
    uint16_t number;
    int fd;
    void *page;
    struct kbuffer *parser;
    void *data; /* of its next record, or NULL if it has none for now */
    int64_t ts;
    int64_t complete_until; /* nothing up to this time is still to come */
    uint64_t overruns;
};

struct sea_pages {
    struct tracefs_instance *instance;
    sea_overrun_handler *handler;
    void *context;
    size_t page_bytes;
    struct cpu *cpus;
    struct sea_queued *ready; /* the CPUs that have a record */
    bool has_given_first;
    int64_t start_ts, limit_ts;
};

static int read_layout(struct sea_pages *pages, enum kbuffer_long_size *long_size, struct sea_error *error)
{
    int bytes = 0;
    char *header = tracefs_instance_file_read(pages->instance, "events/header_page", &bytes);
    if (!header)
        return sea_fail(error, "cannot read the kernel's header_page: %s; record without --kernel", strerror(errno));
    struct tep_handle *tep = tep_alloc();
    tep_parse_header_page(tep, header, (unsigned long)bytes, sizeof(long));
    pages->page_bytes = (size_t)tep_get_sub_buffer_size(tep);
    *long_size = tep_get_header_page_size(tep) == 4 ? KBUFFER_LSIZE_4 : KBUFFER_LSIZE_8;
    tep_free(tep);
    free(header);
    return 0;
}

int sea_pages_open(struct tracefs_instance *instance, sea_overrun_handler *handler, void *context,
                   struct sea_pages **out, struct sea_error *error)
{
    struct sea_pages *pages = *out = SEA_NEW(struct sea_pages);
    *pages = (struct sea_pages){ instance, handler, context };
    enum kbuffer_long_size long_size;
    if (read_layout(pages, &long_size, error) < 0)
        return -1;
    for (long number = 0, count = SEA_MIN(sysconf(_SC_NPROCESSORS_CONF), SEA_MAX_CPUS); number < count; number++) {
        char file[48];
        snprintf(file, sizeof(file), "per_cpu/cpu%ld/trace_pipe_raw", number);
        int fd = tracefs_instance_file_open(instance, file, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        if (fd < 0 && errno != ENOENT && errno != ENODEV)
            return sea_fail(error, "cannot open the kernel's %s: %s; check the daemon's limit on open files", file,
                            strerror(errno));
        if (fd >= 0)
            arrput(pages->cpus, ((struct cpu){ (uint16_t)number, fd, sea_zalloc(pages->page_bytes),
                                               kbuffer_alloc(long_size, KBUFFER_ENDIAN_SAME_AS_HOST) }));
    }
    return 0;
}

void sea_pages_close(struct sea_pages *pages)
{
    if (!pages)
        return;
    SEA_EACH(cpu, pages->cpus) {
        close(cpu->fd);
        free(cpu->page);
        kbuffer_free(cpu->parser);
    }
    arrfree(pages->cpus);
    arrfree(pages->ready);
    free(pages);
}

void sea_pages_start(struct sea_pages *pages, int64_t ts)
{
    pages->start_ts = ts;
    SEA_EACH(cpu, pages->cpus)
        cpu->complete_until = ts;
}

/* A full page has no room to say how many were lost, so the count comes from the CPU's totals. */
static struct sea_overrun take_overrun(const struct sea_pages *pages, struct cpu *cpu, int64_t ts, int64_t end_ts)
{
    uint64_t total = sea_instance_overruns(pages->instance, cpu->number), before = cpu->overruns;
    cpu->overruns = SEA_MAX(total, before);
    return (struct sea_overrun){ SEA_MIN(ts, end_ts), end_ts, cpu->overruns - before, cpu->number };
}

static void load_page(struct sea_pages *pages, struct cpu *cpu)
{
    while (!cpu->data && read(cpu->fd, cpu->page, pages->page_bytes) > 0 &&
           kbuffer_load_subbuffer(cpu->parser, cpu->page) == 0) {
        bool follows_loss = kbuffer_missed_events(cpu->parser) != 0;
        cpu->data = kbuffer_read_event(cpu->parser, NULL);
        cpu->ts = (int64_t)kbuffer_timestamp(cpu->parser);
        if (follows_loss) {
            struct sea_overrun overrun = take_overrun(pages, cpu, cpu->complete_until, cpu->ts);
            pages->handler(pages->context, &overrun);
        }
    }
    if (!cpu->data)
        cpu->complete_until = SEA_MAX(cpu->complete_until, pages->limit_ts);
}

/* The record that was given stays in its page until here. */
static void drop_given(struct sea_pages *pages)
{
    if (!pages->has_given_first)
        return;
    pages->has_given_first = false;
    struct cpu *cpu = pages->ready->item;
    unsigned long long ts = 0;
    cpu->complete_until = cpu->ts;
    cpu->data = kbuffer_next_event(cpu->parser, &ts);
    cpu->ts = (int64_t)ts;
    if (!cpu->data)
        load_page(pages, cpu);
    if (cpu->data)
        sea_queue_replace_first(pages->ready, (struct sea_queued){ cpu->ts, cpu->number, cpu });
    else
        sea_queue_remove_first(pages->ready);
}

void sea_pages_begin(struct sea_pages *pages, int64_t ts)
{
    drop_given(pages);
    pages->limit_ts = ts;
    sea_array_clear(pages->ready);
    SEA_EACH(cpu, pages->cpus) {
        load_page(pages, cpu);
        if (cpu->data)
            sea_queue_add(&pages->ready, (struct sea_queued){ cpu->ts, cpu->number, cpu });
    }
}

bool sea_pages_next(struct sea_pages *pages, struct sea_raw_record *record)
{
    drop_given(pages);
    if (!arrlenu(pages->ready) || pages->ready->ts > pages->limit_ts)
        return false;
    const struct cpu *cpu = pages->ready->item;
    *record = (struct sea_raw_record){ cpu->ts, cpu->data, (uint32_t)kbuffer_event_size(cpu->parser), cpu->number };
    return pages->has_given_first = true;
}

void sea_pages_finish(struct sea_pages *pages, int64_t ts)
{
    SEA_EACH(cpu, pages->cpus) {
        struct sea_overrun overrun = take_overrun(pages, cpu, pages->start_ts, ts);
        if (overrun.events)
            pages->handler(pages->context, &overrun);
    }
}
