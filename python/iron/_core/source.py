"""The text and syntax tree of an author's function, and places in it."""

import ast
import functools
import inspect
import linecache
import sys
import warnings
from collections.abc import Callable
from functools import cached_property, lru_cache
from types import FrameType, FunctionType

from .errors import CompileError, shown
from .span import Span


@lru_cache(maxsize=4096)
def _span(file: str, text: str, line: int, start: int, end: int | None) -> Span:
    """Python counts columns in bytes."""
    text = text.rstrip()

    def column(offset: int | None) -> int:
        return len(text.encode()[:offset].decode(errors="ignore")) + 1

    return Span(file, line, column(start), column(end), text)


def blames_caller[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """For what authors call outside kernels: an error shows their line, and none of Iron's."""

    @functools.wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return function(*args, **kwargs)
        except CompileError as error:
            raise error._at(*running_span(sys._getframe(1))).with_traceback(None) from None

    return wrapper


def running_span(frame: FrameType) -> list[Span]:
    """What a frame is running, if it is an author's and its source is known."""
    info = inspect.getframeinfo(frame)
    at, is_own = info.positions, frame.f_globals.get("__name__", "").startswith("iron._")
    if is_own or not info.code_context or not at or at.col_offset is None:
        return []
    end = at.end_col_offset if at.end_lineno == at.lineno else None
    return [_span(info.filename, info.code_context[0], info.lineno, at.col_offset, end)]


class Source:
    """A function as it was written. The text is read at once, since the file may change later."""

    def __init__(self, function: object, decorator: str) -> None:
        if not isinstance(function, FunctionType) or function.__code__.co_name == "<lambda>":
            raise CompileError(f"{decorator} takes a function made by def, not {shown(function)}")
        if function.__code__.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
            raise CompileError(f"{decorator} cannot take an async function")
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
                "Iron compiles a function from its text, so it must be a plain def in a file, or "
                "in a notebook cell with no %% magic",
            )
        return found

    def span(self, node: ast.expr | ast.stmt | ast.arg | ast.keyword) -> Span:
        """A node of several lines is cut at the end of its first."""
        end = node.end_col_offset if node.end_lineno == node.lineno else None
        return _span(self.file, self._lines[node.lineno - 1], node.lineno, node.col_offset, end)

    def parameter_span(self, name: str) -> Span:
        arguments = self.definition.args
        nodes = (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs)
        return self.span(
            next(n for n in (*nodes, arguments.vararg, arguments.kwarg) if n and n.arg == name)
        )


@lru_cache(maxsize=16)
def _definitions(text: str) -> dict[tuple[str, int], ast.FunctionDef]:
    """A file's functions, by name and first line. The whole file is parsed to keep positions."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Python has given them once already.
            pending: list[ast.AST] = [ast.parse(text)]
    except (SyntaxError, ValueError):
        return {}
    found = {}
    while pending:
        node = pending.pop()
        if isinstance(node, ast.FunctionDef):
            found[node.name, min([node.lineno, *(d.lineno for d in node.decorator_list)])] = node
        pending += (
            child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr)
        )
    return found
