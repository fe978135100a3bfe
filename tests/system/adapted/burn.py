"""Spends known shares of its CPU time in calls that are far shorter than a sample's period."""

import sys
import threading
import time
import zlib

DATA = bytes(range(256)) * 40
SECONDS = int(sys.argv[1])


def spin(count):
    total = 0
    for number in range(count):
        total += number * number
    return total


def heavy():
    return spin(3000)


def light():
    return spin(1000)


def größe():
    return zlib.compress(DATA, 9)


def key(number):
    return spin(50)


def sorts():
    return sorted(range(20), key=key)


def before_sleep():
    for number in range(8000 * SECONDS):
        number * number


def sleep():
    time.sleep(0.002)


def serve():
    for _ in range(400):
        before_sleep()
        sleep()


def compute():
    while (left := SECONDS - time.thread_time()) > 0:  # seldom, for the reason in sampled/spin.h
        until = time.monotonic() + left
        while time.monotonic() < until:
            heavy()
            light()
            größe()
            sorts()


compute()
thread = threading.Thread(target=serve)
thread.start()
thread.join()
