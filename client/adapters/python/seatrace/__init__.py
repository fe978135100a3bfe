"""Annotations for Seatrace. They do next to nothing unless the program runs under `seactl`.

    with seatrace.region("load", path=path):
        seatrace.counter("rows", len(rows))
"""

from ._annotations import arguments, counter, mark, region

__all__ = ["arguments", "counter", "mark", "region"]
