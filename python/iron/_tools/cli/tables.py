"""Tables and progress, by rich. Users' text is never read as markup."""

import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console, ConsoleOptions, JustifyMethod, RenderableType
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

from ..._core.printable import printable

type Cell = str | tuple[str, str]
"""Text, or text and its style."""

_PIPE_WIDTH = 1000


class SafeConsole(Console):
    """Whatever it is given to print, a terminal gets no codes but rich's own."""

    def __init__(self, *, stderr: bool = False, width: int | None = None) -> None:
        super().__init__(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)

    def render(
        self, renderable: RenderableType, options: ConsoleOptions | None = None
    ) -> Iterable[Segment]:
        for segment in super().render(renderable, options):
            yield segment if segment.control else segment._replace(text=printable(segment.text))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """A header that starts with ">" is that of a column of numbers."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for header in headers:
        side: JustifyMethod = "right" if header.startswith(">") else "left"
        table.add_column(Text(header.removeprefix(">")), justify=side, overflow="fold")
    for row in rows:
        table.add_row(*map(_text, row))
    SafeConsole(width=None if sys.stdout.isatty() else _PIPE_WIDTH).print(table)


def _text(cell: Cell) -> Text:
    """Spelt out here already, so that its column is wide enough."""
    text, style = (cell, "") if isinstance(cell, str) else cell
    return Text(printable(text), style)


def progress() -> Progress:
    """On the error stream, if that is a terminal. It is gone at the end."""
    console = SafeConsole(stderr=True)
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
