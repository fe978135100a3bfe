"""Figures as Markdown tables, with every figure that a run has measured."""

import statistics
from collections.abc import Mapping, Sequence

from figures import Figure

# The groups that `headline` stands for.
HEADLINE = ["event_cost", "instructions", "daemon_load", "real_program", "end_to_end", "startup", "json_export", "reports"]
# A group that is not named here goes into the last section.
SECTIONS: dict[str, list[str]] = {
    "Beside the peers": HEADLINE,
    "Other calls": ["idle_cost", "call_cost", "native_cost", "wine_cost"],
    "Sampling": ["sampling", "python_samples"],
    "Adapters": ["python_calls", "native_adapters", "parallel"],
    "The daemon": ["scale", "kernel_storm", "kernel_peer", "flight_recorder", "growth", "unique_names", "soak"],
    "Export, import and the viewer": [],
}
HEADER = ["| group | figure | median | quartiles | target |", "|---|---|---|---|---|"]


def _spread(figure: Figure) -> str:
    if len(figure.samples) == 1:
        return ""
    if figure.by_interval:
        return "95% interval: {:.2f} to {:.2f}".format(*figure.interval)
    lower, _, upper = statistics.quantiles(figure.samples, n=4, method="inclusive")
    return f"{lower:.2f} to {upper:.2f}"


def _row(group: str, figure: Figure) -> str:
    # Counts are whole.
    median = f"{figure.median:,}" if isinstance(figure.median, int) else f"{figure.median:.2f}"
    target = f"{figure.target.side} {figure.target.bound:g}" if figure.target else ""
    verdict = ": **missed**" if figure.missed else ""
    cells = [group, figure.name, f"{median} {figure.unit}".rstrip(), _spread(figure), target + verdict]
    return f"| {' | '.join(cells)} |"


def _section_of(group: str) -> str:
    return next((title for title, groups in SECTIONS.items() if group in groups), list(SECTIONS)[-1])


def format_tables(figures_by_group: Mapping[str, Sequence[Figure]]) -> str:
    tables = []
    for title in SECTIONS:
        rows = [
            _row("" if index else f"`{group}`", figure)
            for group, figures in figures_by_group.items()
            if _section_of(group) == title
            for index, figure in enumerate(figures)
        ]
        if rows:
            tables.append("\n".join([f"## {title}", "", *HEADER, *rows]))
    return "\n\n".join(tables)
