// The thread "janitor" holds each kind of lock until the main thread sleeps on it.
#include "blocked.h"

#include <atomic>
#include <cerrno>
#include <condition_variable>
#include <mutex>
#include <semaphore.h>
#include <shared_mutex>
#include <thread>
#include <unistd.h>

#define KEPT extern "C" __attribute__((noinline))
static std::mutex cache, quiet;
static std::shared_mutex table;
static std::condition_variable ready;
static sem_t tokens;
static std::atomic<int> held, wanted;
static bool is_ready;

template <class Lock> static void hold(int step, const Lock &lock)
{
    held = step;
    while (wanted != step)
        usleep(1000);
    wait_until_main_blocks_on(&lock, sizeof(lock));
    usleep(20000);
}

static void want(int step)
{
    while (held != step)
        sched_yield();
    wanted = step;
}

KEPT void sweep()
{
    pthread_setname_np(pthread_self(), "janitor");
    { std::lock_guard<std::mutex> guard(cache); hold(1, cache); }
    { std::unique_lock<std::shared_mutex> guard(table); hold(2, table); }
    { std::shared_lock<std::shared_mutex> guard(table); hold(3, table); }
    hold(4, tokens);
    sem_post(&tokens);
    hold(5, ready);
    { std::lock_guard<std::mutex> guard(quiet); is_ready = true; }
    ready.notify_one();
    held = 6;
}

KEPT void *wait_for_ever(void *)
{
    wanted = 7;
    sem_wait(&tokens);
    return nullptr;
}

KEPT void serve()
{
    want(1);
    { std::lock_guard<std::mutex> guard(cache); }
    want(2);
    { std::shared_lock<std::shared_mutex> guard(table); }
    want(3);
    { std::unique_lock<std::shared_mutex> guard(table); }
    want(4);
    sem_wait(&tokens);
    want(5);
    std::unique_lock<std::mutex> guard(quiet);
    ready.wait(guard, [] { return is_ready; });
}

int main()
{
    sem_init(&tokens, 0, 0);
    std::thread janitor(sweep);
    serve();
    janitor.join();

    pthread_t cancelled;
    pthread_create(&cancelled, nullptr, wait_for_ever, nullptr);
    pthread_cancel(cancelled);
    pthread_join(cancelled, nullptr);
    timespec past = {};
    pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    if (sem_timedwait(&tokens, &past) != -1 || errno != ETIMEDOUT || pthread_mutex_lock(&checked) ||
        pthread_mutex_lock(&checked) != EDEADLK)
        return 1;
    for (int i = 0; i < 100000; i++) {
        std::lock_guard<std::mutex> guard(cache);
        std::shared_lock<std::shared_mutex> other(table);
        ready.notify_all();
        sem_post(&tokens);
        sem_wait(&tokens);
    }
}
