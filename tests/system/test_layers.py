"""The check that dependencies point one way."""

import pytest
from harness import TESTS

pytestmark = pytest.mark.unsanitized


@pytest.mark.parametrize("source, header, status", [
    ("daemon/kernel/etw/inbox.c", "formats/etw/event.h", 0),
    ("formats/export/json/json.c", "formats/export/job.h", 0),
    ("base/map.c", "sys/stat.h", 0),
    ("daemon/kernel/etw/inbox.c", "formats/export/job.h", 1),
    ("storage/read/reader.h", "storage/sql/tables.h", 1),
    ("client/collector/core/ring.c", "base/memory.h", 1),
    ("client/seactl/main.c", "../../daemon/daemon.h", 1),
    ("daemon/os/linux/host.c", "daemon/server/config.h", 1),
    ("storage/read/unlisted/new.c", "storage/read/reader.h", 1),
    ("unlisted/new.c", "base/memory.h", 1),
])
def test_an_include_against_the_layers_is_named(sea, source, header, status):
    (sea.folder / source).parent.mkdir(parents=True)
    (sea.folder / source).write_text(f'#include "{header}"\n')
    said = sea.run(TESTS.parent / ".ci/check_layers.sh", ".", status=status).stdout
    assert said == (f'{source}:1:#include "{header}"\n' if status else "")


@pytest.mark.parametrize("last, circle", [("scan", True), ("pins", False)])
def test_a_circle_of_includes_within_a_folder_is_named(sea, last, circle):
    (sea.folder / "storage/read/linux").mkdir(parents=True)
    for source, module in [("scan.c", "reader"), ("reader.h", "load"), ("linux/load.c", last)]:
        (sea.folder / "storage/read" / source).write_text(f'#include "storage/read/{module}.h"\n')
    said = sea.run(TESTS.parent / ".ci/check_layers.sh", ".", status=int(circle)).stdout
    assert said.count("a circle of includes:") == circle
    assert all((f"storage/read/{module}" in said) == circle for module in ("scan", "reader", "load"))
