// Leaves functions in every way. The argument is the path of a library with one function, or "hot".
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <pthread.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))
static volatile int sink;
static jmp_buf landing;

namespace math {
KEPT int fib(int n)
{
    int result = n < 2 ? n : fib(n - 1) + fib(n - 2);
    sink = result;
    return result;
}
}

extern "C" {
KEPT void after() { sink = 0; }

KEPT void thrower(int depth)
{
    if (!depth)
        throw 1;
    thrower(depth - 1);
    sink = 0;
}

KEPT void catcher()
{
    try {
        thrower(2);
    } catch (int) {
        usleep(100000);
    }
    after();
    sink = 0;
}

KEPT void jumper(int depth)
{
    if (!depth)
        longjmp(landing, 1);
    jumper(depth - 1);
    sink = 0;
}

KEPT void lander()
{
    if (!setjmp(landing))
        jumper(2);
    usleep(100000);
    after();
    sink = 0;
}

KEPT void *in_thread(void *)
{
    after();
    pthread_exit(nullptr);
}

KEPT void in_child() { sink = 0; }

static volatile int signals;
KEPT void on_signal(int) { signals = signals + 1; }

int main(int, char **arguments)
{
    if (strcmp(arguments[1], "hot") == 0) {
        signal(SIGALRM, on_signal);
        itimerval often = { { 0, 200 }, { 0, 200 } }, never = {};
        setitimer(ITIMER_REAL, &often, nullptr);
        math::fib(27);
        setitimer(ITIMER_REAL, &never, nullptr);
        after();
        return printf("%d\n", signals) < 0;
    }
    signal(SIGCHLD, on_signal);
    math::fib(10);
    catcher();
    lander();
    pthread_t thread;
    pthread_create(&thread, nullptr, in_thread, nullptr);
    pthread_join(thread, nullptr);
    for (char **path = arguments + 1; *path; path++) {
        void *library = dlopen(*path, RTLD_NOW);
        reinterpret_cast<void (*)()>(dlsym(library, "entry"))();
        dlclose(library);
    }
    if (signals || wait(nullptr) > 0)
        return 1;
    if (!fork()) {
        in_child();
        _exit(0);
    }
    return wait(nullptr) < 0;
}
}
