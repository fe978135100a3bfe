"""The collector imports only what Android's C library exports. With no NDK, musl's headers stand in for bionic's."""

import re
import shutil

import pytest
from harness import TESTS, missing

LIST = next((path for above in TESTS.parent.parents if (path := above / "shared/bionic/symbols.map.txt").exists()), None)
API_LEVEL = 30
# What the headers and the start files of each C library bring in for themselves.
OF_MUSL = {"__errno_location", "__cxa_finalize", "__register_frame_info", "__deregister_frame_info"}


@pytest.mark.unsanitized
@pytest.mark.skipif(not LIST, reason="bionic's libc.map.txt and libdl.map.txt are not joined in shared/bionic/symbols.map.txt")
def test_every_import_is_in_bionics_list(sea):
    if not shutil.which("musl-gcc"):
        missing("musl-tools")
    root = TESTS.parent
    sources = [path for path in (root / "client/collector").rglob("*.c") if "windows" not in path.parts]
    sea.run("musl-gcc", "-shared", "-fPIC", "-w", "-D_GNU_SOURCE", '-DSEA_VERSION=""', f"-I{root}", "-idirafter/usr/include/x86_64-linux-gnu",
            "-idirafter/usr/include", "-include", root / "client/collector/core/linux/bionic.h", *sources,
            root / "proto/linux/endpoints.c", "-o", "collector.so", timeout=300)  # fmt: skip
    imports = set(re.findall(r" U (\w+)", sea.run("nm", "-D", "collector.so").stdout))
    public = re.sub(r"^LIBC_(PRIVATE|PLATFORM|DEPRECATED) \{.*?^\}", "", LIST.read_text(), flags=re.M | re.S)
    offered = set()
    for section_note, section in re.findall(r"^\w+ \{([^\n]*)(.*?)^\}", public, re.M | re.S):
        for name, note in re.findall(r"^\s+(\w+);(.*)", section, re.M):
            if all(int(level) <= API_LEVEL for level in re.findall(r"introduced(?:-arm64)?=(\d+)", note + section_note)):
                offered.add(name)
    assert "memfd_create" in imports and imports - offered - OF_MUSL == set()
