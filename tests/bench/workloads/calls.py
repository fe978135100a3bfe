"""Usage: calls.py fib N | methods N | unparse N. Prints its calls or rounds, and the nanoseconds of CPU time for each."""

import ast
import sys
import time
from pathlib import Path


def fib(n: int) -> int:
    return n if n < 2 else fib(n - 1) + fib(n - 2)


class Fibonacci:
    def of(self, n: int) -> int:
        return n if n < 2 else self.of(n - 1) + self.of(n - 2)


def unparse(rounds: int) -> int:
    """The standard library's own work: it turns a syntax tree back into text, with several small calls for each node."""
    tree = ast.parse(Path(ast.__file__).with_name("argparse.py").read_text())
    for _ in range(rounds):
        ast.unparse(tree)
    return rounds


size, start = int(sys.argv[2]), time.thread_time_ns()
if sys.argv[1] == "unparse":
    count = unparse(size)
else:
    (fib if sys.argv[1] == "fib" else Fibonacci().of)(size)
    count = 2 * round(((1 + 5**0.5) / 2) ** (size + 1) / 5**0.5) - 1
print("took", count, (time.thread_time_ns() - start) / count)
