"""Usage: make_wheel.py PACKAGE VERSION OUT. Makes a wheel in OUT of the installed folder of `import seatrace`."""

import base64
import hashlib
import platform
import sys
import zipfile
from pathlib import Path


def record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def make_wheel(package: Path, version: str, out: Path) -> None:
    if not (package / "_annotations.abi3.so").is_file():
        sys.exit("the build has no Python module for the wheel; install python3-dev and build again")
    tag, about = f"cp311-abi3-linux_{platform.machine()}", f"seatrace-{version}.dist-info"
    files = {f"seatrace/{path.name}": path.read_bytes() for path in sorted(package.iterdir()) if path.name != "__pycache__"}
    files[f"{about}/METADATA"] = (
        f"Metadata-Version: 2.1\nName: seatrace\nVersion: {version}\n"
        "Summary: Regions, marks and counters for Seatrace\nRequires-Python: >=3.11\n"
    ).encode()
    files[f"{about}/WHEEL"] = f"Wheel-Version: 1.0\nGenerator: seatrace\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    files[f"{about}/RECORD"] = ("".join(record_line(*file) for file in files.items()) + f"{about}/RECORD,,\n").encode()
    with zipfile.ZipFile(out / f"seatrace-{version}-{tag}.whl", "w") as wheel:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    make_wheel(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
