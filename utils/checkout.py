"""What the scripts in this folder need to know about the checkout."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"

_SOURCE_FOLDERS = ("examples", "include", "lib", "python", "runtime", "test", "tools", "utils")


def job_count() -> int:
    level = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", "")
    if level.isdecimal() and int(level) > 0:
        return int(level)
    return len(os.sched_getaffinity(0))


def source_files(*suffixes: str) -> list[Path]:
    """Walks the folders instead of asking git, so that an unpacked archive can be checked too."""
    return sorted(
        path
        for folder in _SOURCE_FOLDERS
        for path in (ROOT / folder).rglob("*")
        if path.suffix in suffixes and "CMakeFiles" not in path.parts
    )
