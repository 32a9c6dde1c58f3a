"""Tables and progress, by rich. Users' text is never read as markup."""

import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console, JustifyMethod
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

type Cell = str | tuple[str, str]
"""Text, or text and its style."""

_PIPE_WIDTH = 1000


def print_table(headers: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """A header that starts with ">" is that of a column of numbers."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for header in headers:
        side: JustifyMethod = "right" if header.startswith(">") else "left"
        table.add_column(Text(header.removeprefix(">")), justify=side, overflow="fold")
    for row in rows:
        table.add_row(*(Text.assemble(cell) for cell in row))
    Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH).print(table)


def progress() -> Progress:
    """On the error stream, if that is a terminal. It is gone at the end."""
    console = Console(stderr=True)
    return Progress(
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
        disable=not console.is_interactive,
    )


def figure(value: float | None) -> str:
    """At least three significant digits, and no exponent."""
    if value is None:
        return "–"
    decimals = next((n for n in range(6) if abs(value) >= 10 ** (2 - n)), 6 if value else 0)
    return f"{value:,.{decimals}f}"
