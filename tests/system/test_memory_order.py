"""x86 and emulators order more than C11 promises, so the barriers in the source are checked on a model."""

import re
import shutil
import subprocess

import pytest
from harness import TESTS, missing

pytestmark = pytest.mark.unsanitized
MODEL = TESTS / "system/platforms/memory_order.pml"
BITS = {name: int(bit) for name, bit in re.findall(r"#define (\w+_(?:RELEASE|ACQUIRE)) (\d+)", MODEL.read_text())}
# The folder or file, the function, and the start of the atomic operation in it.
BARRIERS = {
    "HEAD_RELEASE": ("client/collector/core", "sea_ring_publish", r"atomic_store\w*\(&slot->head"),
    "HEAD_ACQUIRE": ("daemon/producers", "sea_ring_reader_begin", r"atomic_load\w*\(&slot->head"),
    "RETURNED_RELEASE": ("daemon/producers", "sea_block_pool_return", r"atomic_store\w*\([^,]*blocks_returned"),
    "RETURNED_ACQUIRE": ("client/collector/core", "take_returned", r"atomic_load\w*\([^,)]*blocks_returned"),
    "REUSED_RELEASE": ("client/collector/core", "take_returned", r"atomic_compare_exchange\w*\([^,]*blocks_reused"),
    "REUSED_ACQUIRE": ("client/collector/core", "take_returned", r"atomic_load\w*\([^,)]*blocks_reused"),
    "GATE_RELEASE": ("daemon/producers", "sea_producer_apply", r"atomic_store\w*\([^,]*gate.generation"),
    "GATE_ACQUIRE": ("client/collector/core", "read_settings", r"atomic_load\w*\([^,)]*gate.whole"),
    "DEFINITIONS_RELEASE": ("client/collector/core", "publish", r"atomic_store\w*\([^,]*definition_bytes"),
    "DEFINITIONS_ACQUIRE": ("daemon/producers", "sea_definitions_update", r"atomic_load\w*\([^,)]*definition_bytes"),
}


def is_strong_in_source(barrier):
    folder, function, operation = BARRIERS[barrier]
    source = "".join(path.read_text() for path in (TESTS.parent / folder).rglob("*.[ch]"))
    (body,) = re.findall(rf"^\w[^\n]*\b{function}\([^;{{]*\)\n{{\n.*?^}}", source, re.M | re.S)
    (rest,) = re.findall(operation + r"([^;{]*?)(?:;|\)\s*{|\)\n)", body)
    order = re.search(r"memory_order_(\w+)", rest)
    return not order or order[1] in (barrier.split("_")[-1].lower(), "acq_rel", "seq_cst")


@pytest.fixture(scope="module")
def verify(tmp_path_factory):
    if not shutil.which("spin"):
        missing("spin")
    folder = tmp_path_factory.mktemp("spin")
    subprocess.run(["spin", "-a", MODEL], cwd=folder, check=True)
    subprocess.run(["gcc", "-w", "-DSAFETY", "-DMEMLIM=512", "pan.c", "-o", "pan"], cwd=folder, check=True)

    def run(strong):
        orders = {"ORDERS": str(sum(1 << BITS[barrier] for barrier in strong))}
        return subprocess.run(["./pan", "-w18"], cwd=folder, env=orders, capture_output=True, text=True).stdout

    return run


def test_the_barriers_in_the_source_rule_out_races(verify):
    output = verify(filter(is_strong_in_source, BITS))
    assert "errors: 0" in output and "Search not completed" not in output and "too small" not in output, output
    assert re.findall(r', state \d+, "(.*)"', output) == ["-end-"], "all is reached but the daemon's end:\n" + output


def test_the_model_fails_when_any_one_barrier_is_weakened(verify):
    assert [weak for weak in BITS if "assertion violated" not in verify(set(BITS) - {weak})] == []
