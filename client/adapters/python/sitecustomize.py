"""Starts tracing for `--with python`, and then gives way to the sitecustomize that Python would have loaded.

Every interpreter that sees PYTHONPATH runs this, so it keeps to what Python 2 can parse.
"""

import os
import sys

_folder = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [_entry for _entry in sys.path if os.path.abspath(_entry) != _folder]
_ours = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as _error:
    if getattr(_error, "name", "sitecustomize") != "sitecustomize":
        raise
finally:
    sys.modules.setdefault("sitecustomize", _ours)
    sys.path.append(_folder)  # for `import seatrace`
    _name = getattr(getattr(sys, "implementation", None), "name", "python")
    try:
        if _name != "cpython" or not (3, 11) <= sys.version_info[:2] <= (3, 14):
            raise RuntimeError("it needs CPython 3.11 to 3.14, and this is %s %s" % (_name, sys.version.split()[0]))
        if "t" in sys.abiflags:
            raise RuntimeError("it needs a build with the GIL, and this one is free-threaded")
        __import__("_seatrace_tracer").start()
    except (ImportError, RuntimeError) as _error:
        if sys.stderr:
            sys.stderr.write("seatrace: --with python leaves %s untraced: %s\n" % (sys.executable, _error))
