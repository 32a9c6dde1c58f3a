"""A place in an author's source, as an error shows it."""

import unicodedata
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Span:
    """Part of one line. Lines and columns count from 1, and `end` is the column after the last."""

    file: str
    line: int
    column: int
    end: int
    text: str = field(compare=False)
    """The whole line."""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"

    def excerpt(self) -> str:
        """The line, with carets under the span."""
        before = self.text[: self.column - 1]
        indent = "".join("\t" if char == "\t" else " " * _width(char) for char in before)
        carets = "^" * max(1, sum(map(_width, self.text[self.column - 1 : self.end - 1])))
        return f"{self.text}\n{indent}{carets}"


type Place = tuple[Span, ...]
"""A span, then the calls that led there."""


def _width(char: str) -> int:
    """The columns that a terminal gives a character."""
    if unicodedata.combining(char):
        return 0
    return 2 if unicodedata.east_asian_width(char) in ("W", "F") else 1
