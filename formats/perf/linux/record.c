#include "formats/perf/linux/record.h"

/* Records are made of 8-byte words. Reading past the end gives zeros, and is noted. */
struct words {
    const uint64_t *at, *end;
    bool is_short;
};

static const uint64_t *take_many(struct words *words, uint64_t count)
{
    const uint64_t *first = words->at;
    words->is_short |= count > (uint64_t)(words->end - first);
    words->at = words->is_short ? words->end : first + count;
    return first;
}

static uint64_t take_if(struct words *words, uint64_t is_present)
{
    const uint64_t *word = take_many(words, is_present != 0);
    return is_present && !words->is_short ? *word : 0;
}

static uint64_t take(struct words *words)
{
    return take_if(words, true);
}

static void split(uint64_t word, int32_t *low, int32_t *high)
{
    *low = (int32_t)(uint32_t)word;
    *high = (int32_t)(word >> 32);
}

static const char *take_text(struct words *words)
{
    words->is_short |= !memchr(words->at, '\0', (size_t)(words->end - words->at) * 8);
    return (const char *)words->at;
}

static void skip_counts(uint64_t format, struct words *words)
{
    enum { FORMAT_LOST = 1 << 4 };
    uint64_t events = format & PERF_FORMAT_GROUP ? (uint32_t)take(words) : 1;
    uint64_t times = format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
    take_many(words, (uint64_t)__builtin_popcountll(times) +
                         events * (1 + (uint64_t)__builtin_popcountll(format & (PERF_FORMAT_ID | FORMAT_LOST))));
}

static void parse_sample(const struct sea_perf_layout *layout, struct words *words, struct sea_perf_record *record)
{
    uint64_t has = layout->sample_type;
    record->id = take_if(words, has & PERF_SAMPLE_IDENTIFIER);
    record->sample.ip = take_if(words, has & PERF_SAMPLE_IP);
    split(take_if(words, has & PERF_SAMPLE_TID), &record->pid, &record->tid);
    record->running_tid = record->tid;
    record->ts = (int64_t)take_if(words, has & PERF_SAMPLE_TIME);
    take_if(words, has & PERF_SAMPLE_ADDR);
    record->id |= take_if(words, has & PERF_SAMPLE_ID);
    take_if(words, has & PERF_SAMPLE_STREAM_ID);
    record->cpu = (uint32_t)take_if(words, has & PERF_SAMPLE_CPU);
    record->sample.period = take_if(words, has & PERF_SAMPLE_PERIOD);
    if (has & PERF_SAMPLE_READ)
        skip_counts(layout->read_format, words);
    record->sample.chain_length = take_if(words, has & PERF_SAMPLE_CALLCHAIN);
    record->sample.chain = take_many(words, record->sample.chain_length);
    record->sample.raw_bytes = (uint32_t)take_if(words, has & PERF_SAMPLE_RAW);
    if (record->sample.raw_bytes) /* they begin in the word that has their number */
        record->sample.raw = (const uint8_t *)take_many(words, (record->sample.raw_bytes + UINT64_C(3)) / 8) - 4;
    if (has & PERF_SAMPLE_BRANCH_STACK)
        take_many(words, 3 * (uint64_t)(uint32_t)take(words) + layout->has_branch_index);
    record->sample.registers_abi = take_if(words, has & PERF_SAMPLE_REGS_USER);
    if (record->sample.registers_abi)
        record->sample.registers = take_many(words, (uint64_t)__builtin_popcountll(layout->user_registers));
    uint64_t room = take_if(words, has & PERF_SAMPLE_STACK_USER);
    record->sample.stack = (const uint8_t *)take_many(words, room / 8);
    record->sample.stack_bytes = take_if(words, room);
    words->is_short |= record->sample.stack_bytes > room / 8 * 8;
}

/* Takes the fields of sample_id_all off the end of a record. */
static void parse_trailer(uint64_t has, struct words *words, struct sea_perf_record *record)
{
    int count = __builtin_popcountll(has & (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                                            PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER));
    if ((words->is_short = count > words->end - words->at))
        return;
    struct words trailer = { words->end - count, words->end };
    words->end = trailer.at;
    split(take_if(&trailer, has & PERF_SAMPLE_TID), &record->pid, &record->tid);
    record->running_tid = record->tid;
    record->ts = (int64_t)take_if(&trailer, has & PERF_SAMPLE_TIME);
    record->id = take_if(&trailer, has & PERF_SAMPLE_ID);
    take_if(&trailer, has & PERF_SAMPLE_STREAM_ID);
    record->cpu = (uint32_t)take_if(&trailer, has & PERF_SAMPLE_CPU);
    record->id |= take_if(&trailer, has & PERF_SAMPLE_IDENTIFIER);
}

static void parse_mapping(struct words *words, struct sea_perf_record *record)
{
    struct sea_perf_mapping *mapping = &record->mapping;
    split(take(words), &record->pid, &record->tid);
    mapping->start = take(words);
    mapping->end = mapping->start + take(words);
    mapping->offset = take(words);
    bool is_long = record->type == PERF_RECORD_MMAP2;
    uint64_t device = take_if(words, is_long), inode = take_if(words, is_long);
    if (!(record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) {
        mapping->device = device << 32 | device >> 32;
        mapping->inode = inode;
    }
    take_many(words, is_long ? 2 : 0); /* the inode's generation, the protection and the flags */
    mapping->path = take_text(words);
}

bool sea_perf_parse(const struct sea_perf_layout *layout, const struct perf_event_header *header,
                    struct sea_perf_record *record)
{
    if (header->size < sizeof(*header))
        return false;
    struct words words = { (const uint64_t *)(header + 1), (const uint64_t *)header + header->size / 8 };
    *record = (struct sea_perf_record){ header->type, header->misc, .sample = { 0 } };
    if (header->type == PERF_RECORD_SAMPLE)
        parse_sample(layout, &words, record);
    else if (!layout->lacks_trailer)
        parse_trailer(layout->sample_type, &words, record);
    switch (header->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        parse_mapping(&words, record);
        break;
    case PERF_RECORD_COMM:
        split(take(&words), &record->pid, &record->tid);
        record->name = take_text(&words);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        split(take(&words), &record->pid, &record->parent.pid);
        split(take(&words), &record->tid, &record->parent.tid);
        break;
    case PERF_RECORD_LOST:
        take(&words);
        record->lost = take(&words);
        break;
    default:
        break;
    }
    return !words.is_short;
}

bool sea_perf_thread_state(const struct sea_perf_layout *layout, const struct sea_perf_record *record,
                           struct sea_thread_state *state)
{
    /* DWARF's numbers for perf's x86 registers, of which the flags and the segments have none. */
    enum { PC = SEA_REGISTER_COUNT, NO };
    static const uint8_t x86_64[] = { 0,  3,  2,  1,  4, 5, 6,  7,  PC, NO, NO, NO,
                                      NO, NO, NO, NO, 8, 9, 10, 11, 12, 13, 14, 15 };
    static const uint8_t x86[] = { 0, 3, 1, 2, 6, 7, 5, 4, PC };
    if (!record->sample.registers)
        return false;
    bool is_32_bit = layout->machine == EM_X86_64 && record->sample.registers_abi == PERF_SAMPLE_REGS_ABI_32;
    *state = (struct sea_thread_state){ is_32_bit ? EM_386 : layout->machine, .stack = record->sample.stack,
                                        .stack_bytes = record->sample.stack_bytes };
    const uint64_t *value = record->sample.registers;
    for (uint64_t left = layout->user_registers; left; left &= left - 1, value++) {
        unsigned number = (unsigned)__builtin_ctzll(left);
        if (is_32_bit)
            number = number < sizeof(x86) ? x86[number] : NO;
        else if (layout->machine == EM_X86_64)
            number = number < sizeof(x86_64) ? x86_64[number] : NO;
        if (number <= PC)
            *(number == PC ? &state->pc : &state->registers[number]) = is_32_bit ? (uint32_t)*value : *value;
    }
    state->stack_address = state->registers[sea_sp_register(state->machine)];
    return true;
}
