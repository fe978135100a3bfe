/* What real programs make without end: names, ids, stacks, metadata and open tasks. The argument says how many. */
#include "scenario.h"

#include <sys/wait.h>

static void numbered_task(long number)
{
    char name[80];
    snprintf(name, sizeof(name), "aten::addmm, seq = %ld, op_id = %ld", number, number);
    task(name);
}

static void names(void)
{
    begin("main");
    for (long i = 0; i < number_argument(0); i++) {
        numbered_task(i);
        if (i % 100 == 0)
            task("steady");
    }
    task("last");
    end();
}

/* Of 8,000 bytes each. They are made before the checkpoint, and used after it from the second argument on. */
static void long_names(void)
{
    static char name[8001];
    memset(name, 'x', sizeof(name) - 1);
    for (int uses = 0; uses < 2; uses++) {
        for (long i = 0; i < number_argument(0); i++) {
            name[snprintf(name, sizeof(name), "%08ld", i)] = ' ';
            if (uses && i >= number_argument(1))
                task(name);
            else if (!uses)
                name_of(name);
        }
        if (!uses)
            checkpoint("named");
    }
}

static void use_old_and_new_name(long number)
{
    numbered_task(number);
    numbered_task(-number);
}

/* A child and a grandchild, and then a child whose parent has gone. Each uses an inherited name and one of its own. */
static void heirs(void)
{
    for (long i = 0; i < number_argument(0); i++)
        numbered_task(i);
    pid_t child = fork();
    if (child == 0) {
        use_old_and_new_name(1);
        if (fork() == 0)
            use_old_and_new_name(2);
        wait(NULL);
        checkpoint("forked");
        _exit(0);
    }
    numbered_task(-4);
    waitpid(child, NULL, 0);
    if (fork() == 0) {
        checkpoint("orphaned");
        use_old_and_new_name(3);
    }
}

static __itt_id id_of(long number)
{
    return __itt_id_make(&domain, number + 1);
}

static void give_ids(void)
{
    for (long i = 0; i < number_argument(0); i++) {
        __itt_task_begin(domain, id_of(i), __itt_null, name_of("put"));
        end();
    }
}

static void refer_to_ids(void)
{
    for (long i = 0; i < number_argument(0); i++) {
        begin("take");
        __itt_relation_add_to_current(domain, __itt_relation_is_continuation_of, id_of(i));
        end();
    }
}

static void queue(void)
{
    give_ids();
    refer_to_ids();
}

static void promises(void)
{
    refer_to_ids();
    give_ids();
}

static void descend(long path, int depth);

__attribute__((noinline)) static void left(long path, int depth)
{
    descend(path, depth);
    __asm__ volatile("nop");
}

__attribute__((noinline)) static void right(long path, int depth)
{
    descend(path, depth);
    __asm__ volatile("nop; nop");
}

static void descend(long path, int depth)
{
    if (depth)
        (path & 1 ? left : right)(path >> 1, depth - 1);
    else
        task("leaf");
    __asm__ volatile("");
}

static void stacks(void)
{
    begin("main");
    for (long i = 0; i < number_argument(0); i++)
        descend(i, 20);
    task("last");
    end();
}

static void metadata(void)
{
    begin("main");
    for (long i = 0; i < number_argument(0); i++) {
        task("step");
        __itt_metadata_add(domain, __itt_null, name_of("number"), __itt_metadata_s64, 1, &(int64_t){ i });
    }
    task("last");
    end();
}

static void open_tasks(void)
{
    for (long i = 0; i < number_argument(0); i++) {
        begin("open");
        task("step");
    }
    task("last");
}

/* An address in no module, which gets a symbol of its own. */
static void task_at(long number)
{
    __itt_task_begin_fn(domain, __itt_null, __itt_null, (void *)(0x1000 + (uintptr_t)number));
    end();
}

/* The first address comes again at the end. */
static void addresses(void)
{
    for (long i = 0; i < number_argument(0); i++)
        task_at(i);
    task_at(0);
    task("last");
}

enum { THREADS_PER_CHILD = 4, VISITS = 8 };

static void *visit(void *first)
{
    for (long number = *(long *)first * VISITS, i = 0; i < VISITS; i++, number++) {
        numbered_task(number);
        task_at(number);
        descend(number, 20);
    }
    return NULL;
}

/* Prints its pid and waits. Then, for that many seconds, short processes whose short threads have new names, symbols
 * and stacks, and which run long enough to be sampled. */
static void churn(void)
{
    printf("%d\n", getpid());
    fflush(stdout);
    getchar();
    long number = 0;
    for (int64_t until = now_ns() + number_argument(0) * 1000000000; now_ns() < until; number += THREADS_PER_CHILD) {
        pid_t child = fork();
        for (int i = 0; child == 0 && i < THREADS_PER_CHILD; i++, number++)
            run_in_thread(visit, &number);
        for (int64_t busy_until = now_ns() + 1500000; child == 0 && now_ns() < busy_until;)
            continue;
        if (child == 0)
            _exit(0);
        waitpid(child, NULL, 0);
        usleep(100000);
    }
}

static void *tick(void *nothing)
{
    begin("main");
    for (long i = 0; i < number_argument(0); i++) {
        task("tick");
        usleep((useconds_t)number_argument(2) * 1000);
    }
    end();
    return nothing;
}

/* That many tasks on each of that many threads, that many milliseconds apart. */
static void quiet(void)
{
    pthread_t *threads = calloc((size_t)number_argument(1), sizeof(*threads));
    for (long i = 0; i < number_argument(1); i++)
        threads[i] = start_thread(tick, NULL);
    for (long i = 0; i < number_argument(1); i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

static pthread_barrier_t in_step;

static void *step_with_others(void *nothing)
{
    begin("main");
    for (long i = 0; i < number_argument(1); i++) {
        task("step");
        pthread_barrier_wait(&in_step);
        pthread_barrier_wait(&in_step);
    }
    end();
    return nothing;
}

/* That many threads each have one task before each of that many checkpoints. */
static void steps(void)
{
    pthread_barrier_init(&in_step, NULL, (unsigned)number_argument(0) + 1);
    pthread_t *threads = calloc((size_t)number_argument(0), sizeof(*threads));
    for (long i = 0; i < number_argument(0); i++)
        threads[i] = start_thread(step_with_others, NULL);
    for (long i = 0; i < number_argument(1); i++) {
        pthread_barrier_wait(&in_step);
        checkpoint("stepped");
        pthread_barrier_wait(&in_step);
    }
    for (long i = 0; i < number_argument(0); i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

SCENARIOS(SCENARIO(names), SCENARIO(long_names), SCENARIO(heirs), SCENARIO(queue), SCENARIO(promises), SCENARIO(stacks),
          SCENARIO(metadata), SCENARIO(open_tasks), SCENARIO(addresses), SCENARIO(churn), SCENARIO(quiet),
          SCENARIO(steps))
