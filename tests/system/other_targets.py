"""Producers for 32-bit x86, AArch64 and musl, for which there is no packaged static part."""

import re
import shutil
import subprocess
from pathlib import Path

from harness import TESTS, missing

STAND_IN = TESTS / "system/static_part/stand_in.c"
COMPILERS = {
    "i386": ["gcc", "-m32", "-idirafter/usr/include/x86_64-linux-gnu"],
    "aarch64": ["aarch64-linux-gnu-gcc"],
    "musl": ["musl-gcc", "-Wl,--eh-frame-hdr", "-idirafter/usr/include/x86_64-linux-gnu", "-idirafter/usr/include"],
}


def _run(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


class Target:
    """Builds what it needs in `folder`, once."""

    def __init__(self, name, build, folder):
        self.name, self.folder = name, folder
        self.itt = Path(re.search(r"SEATRACE_ITT_PREFIX:PATH=(.*)", (build / "CMakeCache.txt").read_text())[1])
        if not (self.itt / "lib/libittnotify.a").exists():
            missing("ITT's static part (SEATRACE_ITT_PREFIX)")
        if not shutil.which("aarch64-linux-gnu-gcc") or not shutil.which("qemu-aarch64"):
            missing("a cross compiler or qemu-user")
        calls = set(re.findall(r" D __itt_(\w+)_ptr__3_0", _run("nm", self.itt / "lib/libittnotify.a")))
        (folder / "calls.h").write_text("".join(f"CALL({call}, {call.replace('fsync_', 'sync_')})\n" for call in sorted(calls)))
        self.launcher = []
        if name == "aarch64":
            options = ["-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64", f"-DCMAKE_C_COMPILER={COMPILERS[name][0]}",
                       "-DSEATRACE_COLLECTOR_ONLY=ON", "-DSEATRACE_WERROR=ON", "-DCMAKE_INSTALL_LIBDIR=lib"]  # fmt: skip
            _run("cmake", "-S", TESTS.parent, "-B", folder / "build", "-G", "Ninja", *options)
            _run("cmake", "--build", folder / "build")
            collector = folder / "build/stage/lib/libseatrace.so"
            variables = [f"INTEL_LIBITTNOTIFY64={collector}", f"INTEL_JIT_PROFILER64={collector}"]
            self.launcher = ["env", *variables, "qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]

    def command(self, producer):
        program = self.folder / producer
        if not program.exists():
            includes = [f"-I{path}" for path in (TESTS.parent, self.folder, self.itt / "include")]
            source = TESTS / f"system/producers/{producer}.c"
            _run(*COMPILERS[self.name], "-g", "-O1", "-D_GNU_SOURCE", *includes, source, STAND_IN, "-o", program)
        return [*self.launcher, program]
