"""Each group's last figures, in a folder: GROUP.json for the page, and GROUP.md to read."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from figures import Figure, Target
from tables import format_tables


@dataclass(frozen=True)
class Measurement:
    hardware: str
    seconds: int
    figures: list[Figure]


def save(folder: Path, group: str, measurement: Measurement) -> None:
    folder.mkdir(exist_ok=True)
    (folder / f"{group}.json").write_text(json.dumps(asdict(measurement)))
    (folder / f"{group}.md").write_text(format_tables({group: measurement.figures}) + "\n")


def load(folder: Path) -> dict[str, Measurement]:
    measurements = {}
    for path in sorted(folder.glob("*.json")):
        fields = json.loads(path.read_text())
        figures = [Figure(**each | {"target": each["target"] and Target(**each["target"])}) for each in fields["figures"]]
        measurements[path.stem] = Measurement(**fields | {"figures": figures})
    return measurements
