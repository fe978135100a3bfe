/* The input is ETW records, with anything between them. With no session to write, this gets much further into the
 * decoder than import_etl does. */
#include "formats/etw/classes.h"
#include "formats/etw/compact.h"
#include "formats/etw/container.h"
#include "formats/etw/decoder.h"
#include "formats/etw/xpress.h"

#include <stdlib.h>

static volatile size_t touched; /* so that a sanitizer sees each byte that is given */

static void touch(const char *text)
{
    touched += text ? strlen(text) : 0;
}

static void take_process(void *context, int64_t ts, const struct sea_etw_process *process)
{
    (void)context, (void)ts;
    touch(process->name);
    touch(process->cmdline);
}

static void take_thread(void *context, int64_t ts, const struct sea_etw_thread *thread)
{
    (void)context, (void)ts;
    touch(thread->name);
}

static void take_loss(void *context, int64_t ts, uint16_t cpu)
{
    (void)context;
    if (cpu >= SEA_MAX_CPUS || llabs(ts) > SEA_MAX_TIME)
        abort();
}

static void take_switch(void *context, int64_t ts, const struct sea_etw_switch *change)
{
    take_loss(context, ts, change->cpu);
}

static void take_wake(void *context, int64_t ts, const struct sea_etw_wake *wake)
{
    take_loss(context, ts, wake->cpu);
}

static void take_item(void *context, int64_t ts, const struct sea_etw_item *item)
{
    take_loss(context, ts, item->cpu);
    touch(item->name->domain);
    touch(item->name->text);
    for (size_t i = 0; i < item->field_count; i++) {
        touch(item->fields[i].key->text);
        for (uint32_t at = 0; at < item->fields[i].value.bytes; at++)
            touched += (uint8_t)item->fields[i].value.text[at];
    }
}

static void decode_expanded(void *decoder, int64_t ticks, struct sea_bytes record)
{
    struct sea_etw_event event;
    if (!sea_etw_read_record(record, ticks, &event) || !sea_etw_decode(decoder, &event))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct sea_etw_sink sink = { take_process, take_thread, take_switch, take_wake, take_item, take_loss };
    struct sea_etw_file file;
    if (sea_etw_read_file((struct sea_bytes){ data, size }, &file))
        file = (struct sea_etw_file){ .clock.ticks_per_second = 1 };
    struct sea_etw_decoder *decoder = sea_etw_decoder_new(file.clock, &sink, NULL);
    struct sea_etw_compact compact = { 0 };
    for (size_t at = 0; at < size; at++) {
        struct sea_etw_event event;
        size_t taken = sea_etw_read_record((struct sea_bytes){ data + at, size - at }, 0, &event);
        if (!taken)
            continue;
        at += taken - 1;
        sea_etw_decode(decoder, &event);
        if (event.opcode == SEA_ETW_COMPACT_CSWITCH)
            sea_etw_expand(&compact, event.payload,
                           &(struct sea_etw_expansion){ file.windows_build, decode_expanded, decoder });
        uint8_t unpacked[512];
        sea_xpress_unpack(event.payload, unpacked, sizeof(unpacked));
    }
    sea_etw_decoder_free(decoder);
    return 0;
}
