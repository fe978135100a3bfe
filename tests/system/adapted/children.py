"""Calls greet() in a child of each kind."""

import multiprocessing
import os
import subprocess
import sys


def greet():
    pass


if __name__ == "__main__":
    if sys.argv[1:]:
        sys.exit(greet())
    if not (pid := os.fork()):
        greet()
        os._exit(0)
    os.waitpid(pid, 0)
    subprocess.run([sys.executable, __file__, "child"], check=True)
    for method in ("fork", "spawn"):
        child = multiprocessing.get_context(method).Process(target=greet)
        child.start()
        child.join()
