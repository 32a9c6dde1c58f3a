"""Starts programs on Debian's C library, as these tests were started."""

import os
import subprocess
import sys
from pathlib import Path

from host import ROOT

_LIBRARIES = ROOT / "usr" / "lib" / "x86_64-linux-gnu"


def run(*command, **settings):
    search = f"{_LIBRARIES}:{_LIBRARIES / 'llama'}:{Path(sys.prefix, 'lib')}"
    launcher = [_LIBRARIES / "ld-linux-x86-64.so.2", "--library-path", search]
    environment = os.environ | {name: str(value) for name, value in settings.items()}
    return subprocess.run(
        [*launcher, *command], env=environment, capture_output=True, text=True, errors="replace"
    )


def debians(name):
    return min(path for path in (ROOT / "usr").rglob(name) if os.access(path, os.X_OK))
