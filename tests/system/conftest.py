import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from browsing import page, recorded, shared_sea  # noqa: F401
from harness import Sandbox


def pytest_addoption(parser):
    parser.addoption("--build", type=Path, required=True, help="the CMake build folder")
    parser.addoption("--sanitized", action="store_true", help="it was built with sanitizers")


def pytest_make_parametrize_id(val, argname):
    """Keeps a file's bytes out of a test's name. An archive holds the time, and all workers must collect the same names."""
    return argname if isinstance(val, bytes) else None


def pytest_collection_modifyitems(config, items):
    if config.getoption("--sanitized"):
        items[:] = [item for item in items if not item.get_closest_marker("unsanitized")]
    for item in items:
        if item.get_closest_marker("root") and os.geteuid() != 0:
            item.add_marker(pytest.mark.skip(reason="needs root"))


@pytest.fixture(scope="session")
def prefix(request):
    """A fresh installation that has been moved since, with the test programs beside it. Any user may run them."""
    build = request.config.getoption("--build").resolve()
    with tempfile.TemporaryDirectory(prefix="sea-") as folder:
        first, moved = Path(folder, "first"), Path(folder, "moved")
        subprocess.run(["cmake", "--install", build, "--prefix", first], check=True, capture_output=True, umask=0o022)
        first.rename(moved)
        for programs in ("producers", "examples"):
            if (build / programs).exists():
                shutil.copytree(build / programs, moved / "programs", dirs_exist_ok=True)
        subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
        yield moved


@pytest.fixture
def sea(prefix):
    """A folder and a socket of the test's own. No daemon is running yet."""
    with tempfile.TemporaryDirectory(prefix="sea-") as folder:
        sandbox = Sandbox(prefix, Path(folder))
        yield sandbox
        sandbox.close()


@pytest.fixture
def daemon(sea):
    return sea.start_daemon()
