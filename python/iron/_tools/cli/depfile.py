"""Tells Make and Ninja which files a bundle was built from."""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path

from ..._core.errors import ArgumentError

# Ninja ends a name at most of these, and does not undo Make's escapes for the others.
_UNREADABLE = r"[\x00-\x1f\x7f;|*<>^`]|\\[#:$]|[\\: ]\Z|\(.*\)\Z"
_UNREADABLE_IN_A_TARGET = rf"{_UNREADABLE}|[%=]|\A~|&\Z"


def depfile(path: Path, output: Path, inputs: Iterable[Path]) -> bytes:
    """Raises ArgumentError for a name that Make or Ninja would misread."""

    def escaped(name: str, unreadable: str) -> str:
        if found := re.search(unreadable, name):
            fault = f"Make or Ninja would misread its {found[0]!r}"
        elif "[" in name and (others := glob.glob(name, include_hidden=True)):
            fault = f"Make would take it for a pattern, and find {others[0]!r}"
        else:
            return re.sub(r"(\\*)([ #:])", r"\1\1\\\2", name).replace("$", "$$")
        raise ArgumentError(f"the depfile {path} cannot name {name!r}: {fault}; rename it")

    # A missing file would make the bundle out of date for ever.
    read = {str(each.absolute()) for each in inputs if os.path.isfile(each)}
    # Make takes a rule for an assignment if its first name has an equals sign.
    names = [escaped(name, _UNREADABLE) for name in sorted(read, key=lambda n: ("=" in n, n))]
    target = escaped(str(output), _UNREADABLE_IN_A_TARGET)
    return os.fsencode(" \\\n  ".join([f"{target}:", *names]) + "\n")
