"""Tells Make and Ninja which files a bundle was built from."""

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from .._errors import ArgumentError
from .._tuning.lookup import Tunings


def depfile(output: Path, source: Path, targets: Iterable[str], tunings: Tunings) -> bytes:
    """For use after the build, when all that it imports is loaded. Iron's own modules count."""
    modules = (getattr(module, "__file__", None) for module in list(sys.modules.values()))
    sources = [source, *(Path(file) for file in modules if isinstance(file, str))]
    # A missing file would make the bundle out of date for ever.
    read = filter(os.path.isfile, [*sources, *tunings.paths_for(sources), *map(Path, targets)])
    names = sorted({_escaped(path.absolute()) for path in read})
    return os.fsencode(" \\\n  ".join([f"{_escaped(output)}:", *names]) + "\n")


def _escaped(path: Path) -> str:
    if re.search(r"[\n\r\t]", str(path)):
        raise ArgumentError(f"a depfile cannot name {str(path)!r}, which has a tab or line break")
    return re.sub(r"(\\*)([ #])", r"\1\1\\\2", str(path)).replace("$", "$$")
