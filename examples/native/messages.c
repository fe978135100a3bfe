/* Four processes that pass messages through pipes. Rank 0 broadcasts a start, deals out work, asks two of the others
 * for an audit, and collects the results. Try:
 *
 *   seactl record -o messages.seadb -- ./messages && seactl report messages.seadb --messages */
#include <seatrace.h>

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RANKS = 4, ROUNDS = 5, NUMBERS = 60 };
enum kind { START, WORK, AUDIT, RESULT };
static const char *const names[] = { "start", "work", "audit", "result" };

/* Small enough for a pipe to keep it whole. */
struct message {
    uint64_t id; /* all that Seatrace needs to travel with it */
    int64_t kind, numbers[NUMBERS];
};

static int inboxes[RANKS][2], rank;

static void post(enum kind kind, int64_t first, const int32_t *to, int count)
{
    sea_region_begin_as(SEA_REGION_PACK, "pack");
    struct message message = { .id = sea_message_id(), .kind = kind };
    for (int i = 0; i < NUMBERS; i++)
        message.numbers[i] = first + i;
    sea_region_end("pack");

    sea_message_send(names[kind], message.id, sizeof(message), to, count);
    for (int i = 0; i < (count == SEA_BROADCAST ? RANKS - 1 : count); i++)
        if (write(inboxes[to ? to[i] : i + 1][1], &message, sizeof(message)) != sizeof(message))
            abort();
}

static int64_t process(const struct message *message)
{
    sea_message_begin(names[message->kind], message->id);
    sea_region_begin_as(SEA_REGION_UNPACK, "unpack");
    int64_t sum = 0;
    for (int i = 0; i < NUMBERS; i++)
        sum += message->numbers[i];
    sea_region_end("unpack");
    if (message->kind == WORK)
        post(RESULT, sum, &(int32_t){ 0 }, 1);
    if (message->kind == AUDIT) {
        sea_note("audited");
        sea_memory_usage(0);
    }
    sea_region_end(names[message->kind]);
    return message->numbers[0];
}

/* Queues all that it expects, then works the queue off. */
static int64_t serve(int count)
{
    struct message queue[RANKS * ROUNDS];
    for (int i = 0; i < count; i++) {
        sea_region_begin_as(SEA_REGION_IDLE, "idle");
        if (read(inboxes[rank][0], &queue[i], sizeof(*queue)) != sizeof(*queue))
            abort();
        sea_region_end("idle");
        sea_message_enqueue(queue[i].id);
    }
    int64_t total = 0;
    for (int i = 0; i < count; i++) {
        sea_message_dequeue(queue[i].id);
        total += process(&queue[i]);
    }
    return total;
}

int main(void)
{
    for (int i = 0; i < RANKS; i++)
        if (pipe(inboxes[i]) < 0)
            abort();
    for (int child = 1; !rank && child < RANKS; child++) {
        pid_t pid = fork();
        if (pid < 0)
            abort();
        rank = pid ? 0 : child;
    }
    sea_global("rank", sea_of_int(rank));
    if (rank) {
        serve(1 + ROUNDS + (rank <= 2));
        return EXIT_SUCCESS;
    }

    post(START, 0, NULL, SEA_BROADCAST);
    for (int round = 0; round < ROUNDS; round++)
        for (int32_t to = 1; to < RANKS; to++)
            post(WORK, round, &to, 1);
    post(AUDIT, 0, (const int32_t[]){ 1, 2 }, 2);
    printf("the total is %lld\n", (long long)serve((RANKS - 1) * ROUNDS));
    while (wait(NULL) > 0)
        continue;
    return EXIT_SUCCESS;
}
