"""--with python on large programs. Only `./dev test python` runs these."""

import re

import pytest
from adapting import CACHE, SOURCES, python, record  # noqa: F401
from harness import missing

SUITES = ["test_generators", "test_coroutines", "test_asyncgen", "test_exceptions", "test_threading", "test_asyncio.test_tasks"]


@pytest.mark.parametrize("suite", SUITES)
def test_cpythons_own_tests_pass_as_they_do_untraced(sea, python, suite):  # noqa: F811
    if sea.run(python, "-c", f"import test.{suite}", status=None).returncode:
        pytest.skip("this build comes without its tests")
    command = [python, "-m", "unittest", f"test.{suite}"]
    plain, traced = sea.run(*command, status=None).stderr, record(sea, "--with python", *command, status=None).said
    outcome = r"(?m)^(?:(?:FAIL|ERROR): .*|Ran \d+ tests|OK.*|FAILED.*)"
    assert re.findall(outcome, traced) == re.findall(outcome, plain) != []


def test_one_report_shows_that_training_waits_for_its_two_loaders(sea):
    torch = CACHE / "pytorch-cpu/bin/python"
    if not torch.exists():
        missing("conda-forge's pytorch-cpu")
    session = record(sea, "--with python", torch, SOURCES / "train.py")
    report = sea.json("report", session.name)
    assert re.match(r"The main thread's loop in train took .*?: \d+% in _BaseDataLoaderIter.__next__ \(blocked", report["summary"][0])
    rows = {row["name"]: row for row in report["rows"]}
    assert rows["_worker_loop"]["count"] == 2 and rows["Slow.__getitem__"]["count"] == 256
    assert rows["_BaseDataLoaderIter.__next__"]["total_ns"] > rows["train"]["total_ns"] / 2
