"""The commands' `print`. What rich prints goes through `tables.SafeConsole` instead."""

import sys

from ..._core.printable import printable


def show(text: str) -> None:
    print(printable(text), flush=True)


def tell(text: str) -> None:
    """On the error stream."""
    print(printable(text), file=sys.stderr, flush=True)


def warn(text: str) -> None:
    tell(f"warning: {text}")
