"""Finds the files that a command reads."""

import contextlib
import functools
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ..._jit.tuning import Tunings
from .files import Roles

_watching: list[set[Path]] = []


def inputs_of(
    sources: Sequence[Path], targets: Iterable[str | None], tunings: Tunings, opened: Iterable[Path]
) -> Roles:
    """All so far, Iron's own modules too. A tuning file counts even if it is yet to be written."""
    files = (getattr(module, "__file__", None) for module in list(sys.modules.values()))
    modules = [Path(file) for file in files if isinstance(file, str)]
    profiles = filter(None, [*targets, os.environ.get("IRON_PROFILE")])
    return [
        *(("the source", path) for path in sources),
        *(("an imported module", path) for path in modules),
        *(("a tuning file", path) for path in tunings.paths_for([*sources, *modules])),
        *(("a device report", Path(name)) for name in profiles if os.path.isfile(name)),
        *(("a file that the source reads", path) for path in opened),
    ]


@contextlib.contextmanager
def noting_opened() -> Iterator[set[Path]]:
    """Gathers the files that Python opens only to read, such as a table that a source loads."""
    _add_hook()
    _watching.append(opened := set[Path]())
    try:
        yield opened
    finally:
        _watching.pop()


@functools.cache
def _add_hook() -> None:
    """Once, since Python cannot remove one."""
    sys.addaudithook(_note)


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if not _watching or event != "open":
        return
    name, _, flags = arguments
    if not isinstance(name, int) and flags & os.O_ACCMODE == os.O_RDONLY:
        path = os.path.abspath(os.fsdecode(name))
        # These change by themselves, so a bundle that depended on them would never be up to date.
        if not path.startswith(("/dev/", "/proc/", "/sys/")) and "/__pycache__/" not in path:
            _watching[-1].add(Path(path))
