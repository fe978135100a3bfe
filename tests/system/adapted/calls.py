"""Every way into and out of a function. With an argument, it prints cProfile's counts for this file."""

import asyncio
import gc
import json
import sys
import threading
import time


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def numbers():
    try:
        yield from range(5)
    finally:
        fib(1)


def fail(depth):
    if depth:
        fail(depth - 1)
    int("x") if depth else [].pop()


class Shelf(list):
    def append(self, item):
        super().append(item)


def apply(function):
    return function(3)


async def leaf():
    await asyncio.sleep(0)
    await asyncio.sleep(0)


async def branch():
    await leaf()


async def tasks():
    await asyncio.gather(*(asyncio.create_task(branch(), name=name) for name in ("left", "right")))


def work():
    fib(10)
    sum(numbers())
    given_up = numbers()
    next(given_up)
    try:
        given_up.throw(KeyError)
    except KeyError:
        pass
    for _ in range(100):
        try:
            fail(3)
        except IndexError:
            pass
    for shelf in [Shelf()] * 200 + [[]] * 7:
        shelf.append(1)
    for function in [fib] * 200 + [oct] * 7:
        apply(function)
    sorted(range(9), key=fib)
    asyncio.run(tasks())


def in_thread():
    time.sleep(0.01)


if sys.argv[1:]:
    import cProfile

    profile = cProfile.Profile()
    profile.runcall(work)
    profile.create_stats()
    print(json.dumps({line: stats[1] for (file, line, _), stats in profile.stats.items() if file == __file__}))
else:
    work()
    thread = threading.Thread(target=in_thread, name="sleeper")
    thread.start()
    thread.join()
    import colorsys  # noqa: F401

    gc.collect()
