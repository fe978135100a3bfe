/* The protocols of proto/region.h under the C11 memory model, for spin. test_memory_order.py reads each barrier's order
 * from the C source, and sets its bit in ORDERS if it is strong enough.
 *
 * A view says which accesses happen before a point: it has a bit for each plain location whose latest access does.
 * A release store publishes its thread's view with the value, and an acquire load adds that to its own. A load may give
 * any value that is no older than the newest that its thread knows of. Touching a location whose bit the thread lacks is
 * a data race, which on AArch64 is a torn, stale or overwritten record.
 *
 * Neither x86 nor an emulator shows the reordering that Arm processors do. On x86 the fast paths publish with an addl
 * to the head. Only its thread writes the head and x86 keeps stores in order, so that is the model's release too. The
 * model has two threads and three blocks. It leaves out cold blocks, the slots' contexts, and barriers within one
 * process. */

#define HEAD_RELEASE 0        /* sea_ring_publish(), and the addl of sea_ring_publish_next() */
#define HEAD_ACQUIRE 1        /* sea_ring_reader_begin() */
#define RETURNED_RELEASE 2    /* sea_block_pool_return() */
#define RETURNED_ACQUIRE 3    /* take_returned() */
#define REUSED_RELEASE 4      /* take_returned(), the exchange */
#define REUSED_ACQUIRE 5      /* take_returned(), the first load */
#define GATE_RELEASE 6        /* sea_producer_apply() */
#define GATE_ACQUIRE 7        /* read_settings() */
#define DEFINITIONS_RELEASE 8 /* publish() */
#define DEFINITIONS_ACQUIRE 9 /* sea_definitions_update() */

short orders;
#define HAS(barrier) ((orders >> barrier) & 1)
#define BIT(location) (1 << (location))

/* A load gives the newest value that its thread knows of, or any later one. */
inline load(newest_known, latest) {
    do
    :: newest_known < latest -> newest_known++
    :: break
    od
}

/* Two threads share three blocks. Each fills its block and links it to the next, STEPS times. */
#define THREADS 2
#define BLOCKS 3
#define STEPS 2
#define DAEMON THREADS
#define ENTRY(position) (BLOCKS + (position)) /* as a location; a block's is its number */
#define HEAD(thread, value) ((thread) * (STEPS + 1) + (value))

byte view[THREADS + 1], head_view[THREADS * (STEPS + 1)], returned_view[THREADS * STEPS + 1];
byte head[THREADS], link[BLOCKS], content[BLOCKS], queue[THREADS * STEPS];
byte opened = THREADS, returned, reused;
byte reused_knows; /* the value of `returned` that the last exchange of `reused` has published */
hidden byte i;

inline touch(who, location) {
    d_step {
        assert(view[who] & BIT(location));
        for (i : 0 .. THREADS) { view[i] = view[i] & ~BIT(location) }
        for (i : 0 .. THREADS * (STEPS + 1) - 1) { head_view[i] = head_view[i] & ~BIT(location) }
        for (i : 0 .. THREADS * STEPS) { returned_view[i] = returned_view[i] & ~BIT(location) }
        view[who] = view[who] | BIT(location)
    }
}

proctype thread(byte me) {
    byte block = me, next, position, known;
    do
    :: head[me] == STEPS -> break
    :: else ->
        atomic {
            position = reused;
            known = (HAS(REUSED_ACQUIRE) && reused_knows > known -> reused_knows : known)
        }
        atomic {
            load(known, returned);
            view[me] = view[me] | (HAS(RETURNED_ACQUIRE) -> returned_view[known] : 0)
        }
        atomic {
            next = BLOCKS;
            if
            :: position != known && position == reused ->
                assert(position < known && view[me] & BIT(ENTRY(position)));
                next = queue[position];
                reused++;
                reused_knows = (HAS(REUSED_RELEASE) && known > reused_knows -> known : reused_knows)
            :: position == known && opened < BLOCKS -> next = opened; opened++
            :: else /* it drops events, or has lost the exchange, and tries again */
            fi
        }
        if
        :: next < BLOCKS ->
            atomic { touch(me, block); content[block] = HEAD(me, head[me]); link[block] = next }
            atomic { head[me]++; head_view[HEAD(me, head[me])] = (HAS(HEAD_RELEASE) -> view[me] : 0); block = next }
        :: else
        fi
    od
}

proctype daemon() {
    byte block[THREADS], tail[THREADS], known[THREADS], ring, done;
    block[1] = 1;
end:
    do
    :: atomic {
            if
            :: tail[0] < head[0] -> ring = 0
            :: tail[1] < head[1] -> ring = 1
            fi;
            known[ring] = (known[ring] > tail[ring] -> known[ring] : tail[ring] + 1);
            load(known[ring], head[ring]);
            view[DAEMON] = view[DAEMON] | (HAS(HEAD_ACQUIRE) -> head_view[HEAD(ring, known[ring])] : 0)
        }
        atomic {
            done = block[ring];
            touch(DAEMON, done);
            assert(content[done] == HEAD(ring, tail[ring])); /* each record once, and in order */
            block[ring] = link[done];
            tail[ring]++
        }
        atomic { touch(DAEMON, ENTRY(returned)); queue[returned] = done }
        atomic { returned++; returned_view[returned] = (HAS(RETURNED_RELEASE) -> view[DAEMON] : 0) }
    od
}

/* The gate and the definitions: a writer changes the data and then a count. Whoever reads a count must then find data
 * that is at least as new, or a thread would keep old settings for good, and the daemon would read half a name. */
#define CHANGES 3
byte data, count, count_knows[CHANGES + 1];

proctype writer(byte release) {
    do
    :: count < CHANGES -> data++; atomic { count++; count_knows[count] = (HAS(release) -> data : 0) }
    :: else -> break
    od
}

proctype reader(byte acquire) {
    byte seen, known;
    do
    :: seen < CHANGES ->
        atomic { load(seen, count); known = (HAS(acquire) && count_knows[seen] > known -> count_knows[seen] : known) }
        atomic { load(known, data); assert(known >= seen) }
    :: else -> break
    od
}

init {
    c_code { now.orders = atoi(getenv("ORDERS")); };
    atomic {
        if
        :: view[0] = 255; view[1] = 255; view[DAEMON] = 255; run thread(0); run thread(1); run daemon()
        :: run writer(GATE_RELEASE); run reader(GATE_ACQUIRE)
        :: run writer(DEFINITIONS_RELEASE); run reader(DEFINITIONS_ACQUIRE)
        fi
    }
}
