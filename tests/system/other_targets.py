"""Producers for 32-bit x86, AArch64 and musl, with ITT's static part compiled from Debian's source."""

import shutil
import subprocess

from adapting import CACHE
from harness import TESTS, missing

ITT = CACHE / "itt"
COMPILERS = {
    "i386": ["gcc", "-m32", "-idirafter/usr/include/x86_64-linux-gnu"],
    "aarch64": ["aarch64-linux-gnu-gcc"],
    "musl": ["musl-gcc", "-Wl,--eh-frame-hdr", "-idirafter/usr/include/x86_64-linux-gnu", "-idirafter/usr/include"],
}


def _run(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


class Target:
    """Builds what it needs in `folder`, once."""

    def __init__(self, name, folder):
        self.name, self.folder = name, folder
        if not (ITT / "source").exists():
            missing("the source of ITT's static part (tests/tools/build_itt.sh)")
        if not shutil.which("aarch64-linux-gnu-gcc") or not shutil.which("qemu-aarch64"):
            missing("a cross compiler or qemu-user")
        _run(*COMPILERS[name], "-g", "-w", "-c", ITT / "source/ittnotify_static.c", "-o", folder / "itt.o")
        self.launcher = []
        if name == "aarch64":
            options = ["-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64", f"-DCMAKE_C_COMPILER={COMPILERS[name][0]}",
                       "-DSEATRACE_COLLECTOR_ONLY=ON", "-DSEATRACE_WERROR=ON", "-DCMAKE_INSTALL_LIBDIR=lib",
                       "-DCMAKE_BUILD_TYPE=None", "-DCMAKE_C_FLAGS=-O2"]  # fmt: skip
            _run("cmake", "-S", TESTS.parent, "-B", folder / "build", "-G", "Ninja", *options)
            _run("cmake", "--build", folder / "build", "--target", "seatrace")
            collector = folder / "build/stage/lib/libseatrace.so"
            variables = [f"INTEL_LIBITTNOTIFY64={collector}", f"INTEL_JIT_PROFILER64={collector}"]
            self.launcher = ["env", *variables, "qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]

    def command(self, producer):
        program = self.folder / producer
        if not program.exists():
            sources = [TESTS / f"system/producers/{producer}.c", self.folder / "itt.o"]
            _run(*COMPILERS[self.name], "-g", "-O1", "-D_GNU_SOURCE", f"-I{TESTS.parent}", f"-I{ITT}/include", *sources, "-o", program)
        return [*self.launcher, program]
