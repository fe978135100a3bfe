// An ordinary oneTBB program. It knows nothing of ITT.
#include <atomic>
#include <cstdio>
#include <tbb/parallel_for.h>
#include <tbb/queuing_mutex.h>
#include <tbb/task_arena.h>
#include <thread>

int main()
{
    long sum = 0;
    tbb::queuing_mutex mutex;
    tbb::task_arena arena(2);
    for (int round = 0; round < 3; round++) {
        arena.execute([&] {
            auto body = [&](const tbb::blocked_range<int> &range) {
                tbb::queuing_mutex::scoped_lock lock(mutex);
                sum += range.begin();
            };
            tbb::parallel_for(tbb::blocked_range<int>(0, 16, 1), body, tbb::simple_partitioner());
        });
    }

    std::atomic<bool> is_about_to_wait{ false };
    tbb::queuing_mutex::scoped_lock held(mutex);
    std::thread waiter([&] {
        is_about_to_wait = true;
        tbb::queuing_mutex::scoped_lock lock(mutex);
    });
    while (!is_about_to_wait)
        std::this_thread::yield();
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    held.release();
    waiter.join();
    std::printf("%ld\n", sum);
}
