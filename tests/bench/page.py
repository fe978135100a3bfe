"""Writes the saved figures into docs/performance.md, and draws its chart.

The page has `<!-- NAME -->` and `<!-- end -->` around each part, and page_parts.md has the parts under the same names.
There `{GROUP/FIGURE}` stands for that figure's median and unit, in bold if it misses its target. FIGURE may have
wildcards. `{GROUP/FIGURE/target}` is the target, and `{GROUP/FIGURE/interval}` the median's 95% interval.
"""

import math
import re
import sys
from fnmatch import fnmatchcase
from pathlib import Path

from chart import bar_chart
from figures import Figure
from saved import Measurement, load

HERE = Path(__file__).resolve().parent
PARTS, PAGE, CHART = HERE / "page_parts.md", HERE.parents[1] / "docs/performance.md", HERE.parents[1] / "docs/performance.svg"
MARKED = re.compile(r"^(<!-- (?!end )(\w+) -->\n)(.*?)(?=^<!-- end -->$)", re.MULTILINE | re.DOTALL)
REFERENCE = re.compile(r"\{(\w+)/([^/}]+)(?:/(target|interval))?\}")
# The page's own words say what these are shares of.
SILENT_UNITS = {"", "x", "times the floor", "stored events", "floor events", "instructions"}
# By the names in the figures.
CHART_BARS = {
    "traced thread": {"floor": "floor", "Seatrace": "Seatrace", "Tracy": "Tracy", "LTTng-UST": "LTTng-UST"},
    "all CPU": {"Seatrace": "Seatrace", "Tracy": "Tracy, no server", "LTTng-UST": "LTTng-UST"},
}


def _number(value: float) -> str:
    """Three significant digits, and no more than two decimals."""
    decimals = 0 if isinstance(value, int) or not value else min(2, max(0, 2 - math.floor(math.log10(abs(value)))))
    return f"{value:,.{decimals}f}"


def _with_unit(number: str, unit: str) -> str:
    return number if unit in SILENT_UNITS else f"{number}{'' if unit.startswith('%') else ' '}{unit}"


def _cell(figure: Figure, aspect: str | None) -> str:
    if aspect == "interval":
        return " to ".join(map(_number, figure.interval))
    if aspect == "target":
        return _with_unit(f"{float(f'{figure.target.bound:.3g}'):,g}", figure.unit) if figure.target else "none"
    text = _with_unit(_number(figure.median), figure.unit)
    return f"**{text}**" if figure.missed else text


class Figures:
    def __init__(self, measurements: dict[str, Measurement]) -> None:
        self._measurements = measurements
        self.absent: dict[str, None] = {}

    def find(self, group: str, pattern: str) -> Figure | None:
        figures = self._measurements[group].figures if group in self._measurements else []
        found = next((figure for figure in figures if fnmatchcase(figure.name, pattern)), None)
        if not found:
            self.absent[f"{group}/{pattern}"] = None
        return found

    def fill(self, reference: re.Match[str]) -> str:
        figure = self.find(reference[1], reference[2])
        return _cell(figure, reference[3]) if figure else "not measured"


def _draw_chart(figures: Figures) -> None:
    panels: dict[str, dict[str, float]] = {}
    for measure, bars in CHART_BARS.items():
        for workload in ("tight loop", "irregular"):
            for name, label in bars.items():
                if figure := figures.find("event_cost", f"{workload}: {measure}, {name}"):
                    panels.setdefault(f"An event: {measure}, {workload}", {})[label] = figure.median
    if panels:
        CHART.write_text(bar_chart(panels, "Seatrace", "ns"))


def write_page(saved: Path) -> bool:
    """Also lists the missed targets, which the page explains by hand. Returns whether it had every figure."""
    measurements = load(saved)
    if not measurements:
        print(f"{saved} has no figures; run ./dev bench first", file=sys.stderr)
        return False
    figures = Figures(measurements)
    parts = {part[2]: REFERENCE.sub(figures.fill, part[3]) for part in MARKED.finditer(PARTS.read_text())}
    parts["hardware"] = f"Hardware: {'; '.join(sorted({each.hardware for each in measurements.values()}))}.\n"
    PAGE.write_text(MARKED.sub(lambda part: part[1] + parts[part[2]], PAGE.read_text()))
    _draw_chart(figures)
    for group, measurement in measurements.items():
        for figure in filter(lambda each: each.missed, measurement.figures):
            print(f"missed: {group}/{figure.name}: {_cell(figure, None)}, for a target of {_cell(figure, 'target')}")
    for name in figures.absent:
        print(f"NOT MEASURED: {name}", file=sys.stderr)
    return not figures.absent
