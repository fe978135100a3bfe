#include "daemon/sampling/unwinder/python/linux/python.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"

enum {
    MAX_WORDS = SEA_REGISTER_COUNT + 96,
    MAX_SIGHTINGS = 1 << 17,
    MAX_RUN = 1024,
    STACK_CHUNK_BYTES = 16 << 10,
    MAX_THREADS = 4096,
    SEARCH_EVERY_MS = 5,
    ENOUGH_VOTES = 3,
    /* A read takes a core from the program, so reads are rarer while the callers that they find stay as they were. A
     * sample then gets the callers of a later time, for about half of one in this many. */
    READS_PER_CHANGE = 32,
    LONGEST_WAIT_MS = 10,
};

/* One call of the loop in a sample: its registers, and then the slots of its frame. */
struct loop {
    const struct sea_code_frame *frame;
    const struct sea_interpreter *interpreter;
    uint64_t start, end; /* of its native frame */
    uint64_t words[MAX_WORDS];
    size_t word_count;
};

struct thread {
    uint64_t state; /* its PyThreadState, or 0 */
    int64_t read_at, searched_at;
    uint64_t samples, missed_in, missed_code; /* the last sample and function whose callers were not known */
    struct sea_python_frame *frames, *earlier_frames;
};

/* The key is a frame's address and its code; an address of 0 stands for any. */
struct sighting {
    uint64_t caller[2]; /* a key, or zeros for the outermost frame of a call of the loop */
    uint64_t entry;     /* of that call */
};

struct process {
    struct sea_python_memory memory;
    struct sea_map threads, sightings;
    /* How often each word has pointed into the code, and to the frame, that was then found running. */
    uint32_t instruction_votes[MAX_WORDS], frame_votes[MAX_WORDS];
};

static struct sea_map interpreters, processes;
static struct loop *loops; /* of the sample at hand, from the innermost */
static int64_t batch_ts, last_sample_ts;
static int64_t steady_ns; /* the time sampled in Python, halved whenever callers had changed or were unknown */

void sea_python_add_file(uint32_t file, int fd)
{
    struct sea_interpreter interpreter;
    if (sea_interpreter_inspect(fd, &interpreter))
        *(struct sea_interpreter *)sea_map_find_or_add(&interpreters, &file, sizeof(file), sizeof(interpreter)) =
            interpreter;
}

void sea_python_remove_file(uint32_t file)
{
    struct sea_interpreter *interpreter = sea_map_find(&interpreters, &file, sizeof(file));
    if (interpreter)
        sea_map_remove(&interpreters, interpreter);
}

static void remove_thread(struct process *process, struct thread *thread)
{
    arrfree(thread->frames);
    arrfree(thread->earlier_frames);
    sea_map_remove(&process->threads, thread);
}

void sea_python_forget(int32_t pid, int32_t tid)
{
    struct process *process = sea_map_find(&processes, &pid, sizeof(pid));
    for (struct thread *thread; process && (thread = tid ? sea_map_find(&process->threads, &tid, sizeof(tid))
                                                         : sea_map_first(&process->threads));)
        remove_thread(process, thread);
    if (!process || tid)
        return;
    sea_python_memory_release(&process->memory);
    sea_map_clear(&process->sightings);
    sea_map_remove(&processes, process);
}

void sea_python_begin_batch(void)
{
    sea_python_forget_pages(batch_ts = sea_now_ns());
}

int sea_python_patience_ms(uint64_t period_ns, int longest_ms)
{
    int64_t ns = SEA_MAX(SEA_MAX((int64_t)period_ns, steady_ns / READS_PER_CHANGE), 2 * (batch_ts - last_sample_ts));
    return (int)SEA_MIN(SEA_MAX(ns / SEA_NS_PER_MS, 1), (int64_t)longest_ms);
}

void sea_python_note_frame(const struct sea_code_frame *frame, const struct sea_thread_state *state)
{
    uint64_t sp = state->registers[sea_sp_register(state->machine)];
    struct loop *inner = arrlen(loops) && !arrlast(loops).end ? &arrlast(loops) : NULL;
    if (inner) {
        inner->end = sp;
        for (uint64_t at = inner->start;
             at < sp && inner->word_count < MAX_WORDS && sea_read_stack(state, at, &inner->words[inner->word_count]);
             at += 8)
            inner->word_count++;
    }
    static const struct sea_interpreter *interpreter; /* of the frame before, which is mostly in the same file */
    if (!frame->stack_offset || frame->file != frame[-1].file)
        interpreter = sea_map_find(&interpreters, &frame->file, sizeof(frame->file));
    for (size_t part = 0; interpreter && part < SEA_COUNT(interpreter->loop); part++) {
        if (frame->address < interpreter->loop[part].start || frame->address >= interpreter->loop[part].end)
            continue;
        struct loop *loop = arraddnptr(loops, 1);
        *loop = (struct loop){ frame, interpreter, sp, .word_count = SEA_REGISTER_COUNT };
        /* Outside the innermost frame, only the kept registers have the values that they had there. */
        uint32_t known = frame->stack_offset ? sea_kept_registers(state->machine) : UINT32_MAX;
        for (unsigned number = 0; number < SEA_REGISTER_COUNT; number++)
            loop->words[number] = known >> number & 1 ? state->registers[number] : 0;
    }
}

static bool holds(const struct loop *loop, uint64_t entry)
{
    return entry >= loop->start && entry < loop->end;
}

static bool has_word(const struct loop *loop, uint64_t word)
{
    for (size_t i = 0; i < loop->word_count; i++)
        if (loop->words[i] == word)
            return true;
    return false;
}

/* Of the frames that this call of the loop runs now, if it still does, the innermost and the one after the outermost.
 */
struct run {
    const struct sea_python_frame *first, *end;
};

static struct run run_of(const struct thread *thread, const struct loop *loop)
{
    const struct sea_python_frame *first = thread->frames;
    SEA_EACH(frame, thread->frames) {
        if (holds(loop, frame->entry))
            return (struct run){ first, frame + 1 };
        first = frame->entry ? frame + 1 : first;
    }
    return (struct run){ 0 };
}

static bool fits_sample(const struct thread *thread)
{
    SEA_EACH(loop, loops)
        if (run_of(thread, loop).first)
            return true;
    return false;
}

/* The loop keeps the thread's state at hand too. It is the word whose frames lead back to this native stack. */
static void find_state(struct process *process, struct thread *thread)
{
    const struct loop *loop = &arrlast(loops);
    thread->searched_at = batch_ts;
    for (size_t i = 0; i < loop->word_count; i++) {
        uint64_t word = loop->words[i], stack_bytes = 1 << 20;
        if (!word || word % 8 || word - (loop->start - stack_bytes) < 2 * stack_bytes)
            continue;
        sea_python_read_frames(&process->memory, word, &thread->frames);
        if (fits_sample(thread)) {
            thread->state = word;
            return;
        }
    }
    sea_array_clear(thread->frames);
}

static void note_sightings(struct process *process, const struct thread *thread)
{
    if (sea_map_count(&process->sightings) > MAX_SIGHTINGS)
        sea_map_clear(&process->sightings);
    uint64_t entry = 0;
    bool has_changed = false;
    for (ptrdiff_t i = arrlen(thread->frames) - 1; i >= 0; i--) {
        const struct sea_python_frame *frame = &thread->frames[i];
        if (!(entry = frame->entry ? frame->entry : entry))
            continue;
        struct sighting sighting = { { frame->entry ? 0 : frame[1].address, frame->entry ? 0 : frame[1].code }, entry };
        for (int any = 0; any < 2; any++) {
            const uint64_t key[] = { any ? 0 : frame->address, frame->code };
            struct sighting *last = sea_map_find_or_add(&process->sightings, key, sizeof(key), sizeof(sighting));
            has_changed |= !any && last->entry && memcmp(last, &sighting, sizeof(sighting)) != 0;
            *last = sighting;
        }
    }
    steady_ns >>= has_changed;
}

static void read_thread(struct process *process, struct thread *thread)
{
    struct sea_python_frame *spare = thread->earlier_frames;
    thread->earlier_frames = thread->frames;
    thread->frames = spare;
    thread->read_at = batch_ts;
    sea_array_clear(thread->frames);
    if (thread->state)
        sea_python_read_frames(&process->memory, thread->state, &thread->frames);
    if (!fits_sample(thread) && batch_ts - thread->searched_at > SEARCH_EVERY_MS * SEA_NS_PER_MS)
        find_state(process, thread);
    note_sightings(process, thread);
}

/* 0 while it is too early to tell. */
static uint64_t elected_word(const struct loop *loop, const uint32_t *votes)
{
    size_t best = 0;
    for (size_t i = 0; i < loop->word_count; i++)
        best = votes[i] > votes[best] ? i : best;
    return votes[best] >= ENOUGH_VOTES ? loop->words[best] : 0;
}

/* The compiler chooses where the frame and the next instruction are kept. Other words point to instructions of the
 * past, and would gain votes from every sample of another frame while the thread stays in theirs. */
static void vote(struct process *process, const struct loop *loop, struct run run)
{
    const struct sea_python_code *code = run.first ? sea_python_code_at(&process->memory, run.first->code) : NULL;
    if (!code)
        return;
    bool is_same_frame = elected_word(loop, process->frame_votes) == run.first->address;
    for (size_t i = 0; i < loop->word_count; i++) {
        process->frame_votes[i] += loop->words[i] == run.first->address;
        process->instruction_votes[i] +=
            is_same_frame && loop->words[i] >= code->first_instruction && loop->words[i] <= code->end;
    }
}

/* The address of the code object that ran, or 0. */
static uint64_t running_code(struct process *process, const struct loop *loop)
{
    uint64_t instruction = elected_word(loop, process->instruction_votes);
    const struct sea_python_code *code =
        instruction && instruction % 2 == 0 ? sea_python_code_around(&process->memory, instruction, true) : NULL;
    for (size_t i = 0; !code && i < SEA_REGISTER_COUNT; i++)
        code = loop->words[i] ? sea_python_code_around(&process->memory, loop->words[i], false) : NULL;
    return code ? code->address : 0;
}

static const struct sighting *find_sighting(const struct process *process, const struct loop *loop, uint64_t code,
                                            struct run run)
{
    for (const struct sea_python_frame *frame = run.first; frame < run.end; frame++)
        if (frame->code == code && has_word(loop, frame->address))
            return sea_map_find(&process->sightings, (uint64_t[]){ frame->address, code }, 2 * sizeof(code));
    for (size_t i = 0; i <= loop->word_count; i++) {
        const uint64_t key[] = { i < loop->word_count ? loop->words[i] : 0, code };
        const struct sighting *sighting =
            key[0] || i == loop->word_count ? sea_map_find(&process->sightings, key, sizeof(key)) : NULL;
        if (sighting && (holds(loop, sighting->entry) || (key[0] && !sighting->caller[1])))
            return sighting;
    }
    return NULL;
}

static void put(struct process *process, uint64_t address, struct sea_code_frame **out)
{
    const struct sea_python_code *code = address ? sea_python_code_at(&process->memory, address) : NULL;
    arrput(*out, ((struct sea_code_frame){ code ? code->function : 0, SEA_IN_PYTHON }));
}

/* The frames that were there both before and after the sample. Returns the innermost of them. Python's stack grows
 * upwards, so none can lie at or just above the frame that was sampled. */
static const struct sea_python_frame *lasting_part(const struct thread *thread, struct run run, uint64_t sampled_frame)
{
    ptrdiff_t now = arrlen(thread->frames), before = arrlen(thread->earlier_frames);
    while (now && before &&
           memcmp(&thread->frames[now - 1], &thread->earlier_frames[before - 1], sizeof(*run.first)) == 0 &&
           thread->frames[now - 1].address - sampled_frame >= STACK_CHUNK_BYTES) {
        now--;
        before--;
    }
    return SEA_MIN(SEA_MAX(thread->frames + now, run.first), run.end);
}

static void put_run(struct process *process, struct thread *thread, const struct loop *loop,
                    struct sea_code_frame **out)
{
    struct run run = run_of(thread, loop);
    vote(process, loop, run);
    uint64_t code = running_code(process, loop);
    /* The loop also keeps the addresses of callers, such as the frame that it began with. */
    uint64_t sampled_frame = elected_word(loop, process->frame_votes);
    for (const struct sea_python_frame *frame = run.first; !code && frame < run.end; frame++)
        if (frame->address == sampled_frame || (frame == run.first && has_word(loop, frame->address)))
            code = frame->code;
    const struct sighting *sighting = code ? find_sighting(process, loop, code, run) : NULL;
    if (code)
        put(process, code, out);
    for (size_t count = 0; sighting && sighting->caller[1] && count < MAX_RUN; count++) {
        put(process, sighting->caller[1], out);
        sighting = sea_map_find(&process->sightings, sighting->caller, sizeof(sighting->caller));
    }
    if (sighting)
        return;
    /* An earlier read would have found only a call that lasts from one sample to the next. */
    steady_ns >>= thread->missed_in == thread->samples - 1 && thread->missed_code == code;
    thread->missed_in = thread->samples;
    thread->missed_code = code;
    put(process, 0, out);
    for (const struct sea_python_frame *frame = run.first ? lasting_part(thread, run, sampled_frame) : NULL;
         frame < run.end; frame++)
        put(process, frame->code, out);
}

/* Python's frames reach further than the copy of the native stack. */
static void put_outer_frames(struct process *process, const struct thread *thread, struct sea_code_frame **out,
                             bool *is_cut)
{
    const struct sea_python_frame *first = run_of(thread, &arrlast(loops)).end;
    for (const struct sea_python_frame *frame = first; first && frame < thread->frames + arrlen(thread->frames);
         frame++)
        put(process, frame->code, out);
    *is_cut = !first;
}

/* NULL if its memory cannot be read. */
static struct process *process_of(const struct sea_python_hooks *hooks, int32_t pid)
{
    struct process *process = sea_map_find(&processes, &pid, sizeof(pid));
    const struct sea_python_layout *layout = loops->interpreter->layout;
    if (!process) {
        process = sea_map_add(&processes, &pid, sizeof(pid), sizeof(*process));
        process->memory = (struct sea_python_memory){ layout ? hooks->open_memory(pid) : -1, layout, hooks->name };
        if (!layout)
            hooks->tell_of_unknown_version(pid);
    }
    return process->memory.fd >= 0 && process->memory.layout == layout ? process : NULL;
}

bool sea_python_splice(const struct sea_python_hooks *hooks, int32_t pid, int32_t tid, struct sea_code_frame *frames,
                       size_t *count, size_t capacity, bool *is_cut)
{
    static struct sea_code_frame *out;
    size_t whole =
        arrlen(loops) && !arrlast(loops).end ? (size_t)(arrpop(loops).frame - frames) : *count; /* not cut off */
    struct process *process = arrlen(loops) ? process_of(hooks, pid) : NULL;
    if (!process) {
        sea_array_clear(loops);
        return false;
    }
    int64_t longest_ns = LONGEST_WAIT_MS * SEA_NS_PER_MS;
    steady_ns = SEA_MIN(steady_ns + SEA_MIN(batch_ts - last_sample_ts, longest_ns), READS_PER_CHANGE * longest_ns);
    last_sample_ts = batch_ts;
    if (sea_map_count(&process->threads) > MAX_THREADS) /* the timer does not tell of their ends */
        remove_thread(process, sea_map_first(&process->threads));
    struct thread *thread = sea_map_find_or_add(&process->threads, &tid, sizeof(tid), sizeof(*thread));
    thread->samples++;
    if (thread->read_at != batch_ts)
        read_thread(process, thread);
    sea_array_clear(out);
    const struct loop *loop = loops;
    for (const struct sea_code_frame *frame = frames; frame < frames + whole; frame++) {
        if (loop < loops + arrlen(loops) && frame == loop->frame)
            put_run(process, thread, loop++, &out);
        else if (loop == loops || frame->file != loops->frame->file) /* else the interpreter's way from call to call */
            arrput(out, *frame);
    }
    if (*is_cut)
        put_outer_frames(process, thread, &out, is_cut);
    sea_array_clear(loops);
    *is_cut |= arrlenu(out) > capacity;
    *count = SEA_MIN(arrlenu(out), capacity);
    if (*count)
        memcpy(frames, out, *count * sizeof(*frames));
    return true;
}
