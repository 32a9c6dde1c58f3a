"""The text and syntax tree of an author's function, and places in it."""

import ast
import linecache
import unicodedata
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from types import FunctionType

from ._errors import CompileError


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


def _width(char: str) -> int:
    """The columns that a terminal gives a character."""
    if unicodedata.combining(char):
        return 0
    return 2 if unicodedata.east_asian_width(char) in ("W", "F") else 1


class Source:
    """A function as it was written. The text is read at once, since the file may change later."""

    def __init__(self, function: object, decorator: str) -> None:
        if not isinstance(function, FunctionType) or function.__code__.co_name == "<lambda>":
            raise CompileError(f"{decorator} takes a function made by def, not {function!r}")
        self.function = function
        self.file = function.__code__.co_filename
        linecache.checkcache(self.file)
        self._lines = linecache.getlines(self.file, function.__globals__)

    @cached_property
    def definition(self) -> ast.FunctionDef:
        code = self.function.__code__
        found = _definitions("".join(self._lines)).get((code.co_name, code.co_firstlineno))
        if found is None:
            raise CompileError(
                f"cannot read the source of {code.co_name} from {self.file}",
                "Iron compiles a function from its text, so it must be a plain def in a file or "
                "a notebook",
            )
        return found

    def span(self, node: ast.expr | ast.stmt | ast.arg | ast.keyword) -> Span:
        """A node of several lines is cut at the end of its first."""
        text = self._lines[node.lineno - 1].rstrip()

        def column(byte_offset: int | None) -> int:
            return len(text.encode()[:byte_offset].decode()) + 1

        end = node.end_col_offset if node.end_lineno == node.lineno else None
        return Span(self.file, node.lineno, column(node.col_offset), column(end), text)

    def parameter_span(self, name: str) -> Span:
        nodes = ast.walk(self.definition.args)
        return self.span(next(n for n in nodes if isinstance(n, ast.arg) and n.arg == name))


@lru_cache(maxsize=16)
def _definitions(text: str) -> dict[tuple[str, int], ast.FunctionDef]:
    """A file's functions, by name and first line. The whole file is parsed to keep positions."""
    try:
        tree = ast.parse(text)
    except SyntaxError:
        return {}
    return {
        (node.name, min([node.lineno, *(d.lineno for d in node.decorator_list)])): node
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef)
    }
