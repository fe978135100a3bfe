"""A measured figure, its target, and the table of them."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

MEMORY_LIMIT_MIB = 64
# What still counts as the same memory: caches and queues peak a little differently in each run.
MEMORY_GROWTH_LIMIT_MIB = 4


@dataclass(frozen=True)
class Target:
    side: Literal["at most", "at least"]
    bound: float

    def is_met_by(self, value: float) -> bool:
        return value <= self.bound if self.side == "at most" else value >= self.bound


@dataclass(frozen=True)
class Figure:
    """Judged by the median of its samples. With no target, it only explains the figures around it."""

    name: str
    unit: str
    samples: Sequence[float]
    target: Target | None = None

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    @property
    def missed(self) -> bool:
        return self.target is not None and not self.target.is_met_by(self.median)


def memory_figures(subject: str, events: int, mib: Sequence[float], tenfold_mib: Sequence[float]) -> list[Figure]:
    """Memory must be small, and the same at ten times the events."""
    limit = Target("at most", MEMORY_LIMIT_MIB)
    growth_mib = [large - small for small, large in zip(mib, tenfold_mib, strict=True)]
    return [
        Figure(f"{subject}, {events / 1e6:g} M events", "MiB", mib, limit),
        Figure(f"{subject}, {10 * events / 1e6:g} M events", "MiB", tenfold_mib, limit),
        Figure(f"{subject}, growth", "MiB", growth_mib, Target("at most", MEMORY_GROWTH_LIMIT_MIB)),
    ]


def _cells(figure: Figure) -> list[str]:
    samples, target = figure.samples, figure.target
    lower, _, upper = statistics.quantiles(samples, n=4, method="inclusive") if len(samples) > 1 else [samples[0]] * 3
    return [
        figure.name,
        f"{figure.median:.2f} {figure.unit}",
        f"{lower:.2f} to {upper:.2f}",
        str(len(samples)),
        f"{target.side} {target.bound:g}" if target else "",
        ("MISSED" if figure.missed else "met") if target else "",
    ]


def format_table(figures: Sequence[Figure]) -> str:
    """Markdown, so that the documentation can quote it as it is."""
    rows = [["figure", "median", "quartiles", "samples", "target", "result"], *map(_cells, figures)]
    widths = [max(map(len, column)) for column in zip(*rows)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)
