"""A build's progress, on the error stream."""

import os
import sys
import time
from contextlib import suppress

from .terminal import tell

_SECONDS_BETWEEN_LINES = 10


class ProgressBar:
    """A terminal gets a bar. A log gets a line now and then, if the build `is_large`."""

    def __init__(self, is_large: bool) -> None:
        self._is_terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._is_large = is_large
        self._line = ""
        self._told_at = time.monotonic()

    def update(self, done: int, total: int) -> None:
        if self._is_terminal:
            self._draw(_bar(done, total))
        elif self._is_large and (
            done in (0, total) or time.monotonic() > self._told_at + _SECONDS_BETWEEN_LINES
        ):
            tell(f"iron build: {done:,} of {total:,} kernels done")
            self._told_at = time.monotonic()

    def close(self) -> None:
        self._draw("")

    def _draw(self, line: str) -> None:
        if line != self._line:
            print(f"\r\033[K{line}", end="", file=sys.stderr, flush=True)
        self._line = line


def _bar(done: int, total: int) -> str:
    columns = 80
    with suppress(OSError, ValueError):
        columns = os.get_terminal_size(sys.stderr.fileno()).columns or columns
    width = 30
    filled = width * done // max(total, 1)
    return f"compiling [{'#' * filled}{'.' * (width - filled)}] {done}/{total}"[1 - columns :]
