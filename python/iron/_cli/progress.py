"""A progress bar on the error stream, if that is a terminal."""

import os
import sys
from contextlib import suppress


class ProgressBar:
    def __init__(self) -> None:
        self._visible = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._line = ""

    def update(self, done: int, total: int) -> None:
        columns = 80
        with suppress(OSError, ValueError):
            columns = os.get_terminal_size(sys.stderr.fileno()).columns or columns
        width = 30
        filled = width * done // max(total, 1)
        line = f"compiling [{'#' * filled}{'.' * (width - filled)}] {done}/{total}"
        self._draw(line[1 - columns :])

    def close(self) -> None:
        self._draw("")

    def _draw(self, line: str) -> None:
        if self._visible and line != self._line:
            print(f"\r\033[K{line}", end="", file=sys.stderr, flush=True)
        self._line = line
