"""What can be checked without the NDK or a device: the ATrace adapter, and that bionic has all that we import."""

import re
import shutil

import pytest
from adapting import record
from harness import TESTS, missing

pytestmark = pytest.mark.unsanitized
# Each was found in bionic's libc.map.txt or libdl.map.txt, public and introduced by API level 30. Look there before you add one.
IN_BIONIC = set("""
abort access clock_gettime clone close connect dl_iterate_phdr dlerror dlsym fcntl free fstat ftruncate getauxval getcwd getenv
geteuid getpagesize getpid getprogname getrlimit getsockopt ioctl madvise malloc memchr memcmp memcpy memfd_create memmove memset
mkdir mmap mremap munlock munmap nanosleep open poll prctl pthread_atfork pthread_key_create pthread_mutex_init
pthread_mutexattr_init pthread_mutexattr_settype pthread_self pthread_setspecific read recv sendfile sendmsg setsockopt sigaddset
sigaltstack sigdelset sigemptyset sigfillset sigismember sigpending sigprocmask sigtimedwait snprintf socket socketpair strchr
strcmp strcspn strlen strncmp strnlen strrchr strspn strtol strtoul strtoull syscall time vsnprintf waitpid write
""".split())  # fmt: skip
# What the headers and the start files of each C library bring in for themselves.
OF_MUSL = {"__errno_location", "__cxa_finalize", "__register_frame_info", "__deregister_frame_info", "__tls_get_addr"}


def test_every_import_is_known_to_be_in_bionic(sea):
    """musl's headers stand in for bionic's."""
    if not shutil.which("musl-gcc"):
        missing("musl-tools")
    root = TESTS.parent
    sources = [path for path in (root / "client/collector").rglob("*.c") if "windows" not in path.parts]
    sources += [root / name for name in ("proto/linux/endpoints.c", "client/adapters/atrace/atrace.c", "client/adapters/common/ranges.c")]
    sea.run("musl-gcc", "-shared", "-fPIC", "-w", "-D_GNU_SOURCE", '-DSEA_VERSION=""', f"-I{root}", "-idirafter/usr/include/x86_64-linux-gnu",
            "-idirafter/usr/include", "-include", root / "client/collector/core/linux/bionic.h", *sources,
            "-o", "collector.so", timeout=300)  # fmt: skip
    imports = set(re.findall(r" U (\w+)", sea.run("nm", "-D", "collector.so").stdout))
    assert "memfd_create" in imports and imports - IN_BIONIC - OF_MUSL == set()


def build_atraced(sea):
    source = TESTS / "system/platforms/atraced.c"
    sea.run("gcc", "-DSYSTEM", "-shared", "-fPIC", source, "-o", "libandroid.so")
    sea.run("gcc", source, "-L.", "-landroid", "-Wl,-rpath,$ORIGIN", "-o", "program")


def test_atrace_calls_are_recorded_and_still_reach_the_system(sea):
    build_atraced(sea)
    alone = sea.run("./program").stdout
    assert sea.seactl("run", "--with", "atrace", "--", "./program").stdout == alone

    session = record(sea, "--with atrace", "./program")
    assert session.output == alone.replace("enabled 0", "enabled 1") != alone
    by_end = """SELECT s.name, s.domain, p.name, value, s.incomplete FROM slice s LEFT JOIN slice p ON p.id = s.parent_id
                LEFT JOIN arg ON event_id = s.id AND key = 'cookie' ORDER BY s.ts + s.dur"""
    ends = [("fetch", None, 2), ("draw", "frame", None), ("frame", None, None), ("fetch", None, -1), ("decode", None, 2)]
    assert session.rows(by_end) == [(name, "atrace", parent, cookie, None) for name, parent, cookie in ends]
    assert session.rows("SELECT name, value FROM counter") == [("queued", -5000000000)] and session.diagnostics() == {}


def test_atrace_names_without_end_take_no_lasting_memory(sea):
    build_atraced(sea)
    count = 270_000
    session = record(sea, "--with atrace", "./program", str(count))
    assert int(re.search(r"grew by (-?\d+) pages", session.said)[1]) < 100
    assert session.value("SELECT count(DISTINCT name) FROM slice WHERE name GLOB 'frame *'") == count
    assert session.rows("SELECT incomplete FROM slice WHERE name = 'fetch'") == [(None,)] and session.diagnostics() == {}
