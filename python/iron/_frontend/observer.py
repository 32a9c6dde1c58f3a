"""How the interpreter follows a trace."""

import ast
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext

from .._ir.builder import IRBuilder
from .._language.values import Tile


class Observer:
    """This one, which compilation uses, does nothing."""

    def builder_type(self) -> Callable[..., IRBuilder]:
        return IRBuilder

    def saw_scalar(self, name: str, scalar: Tile) -> None:
        """A run-time parameter, before any op uses it."""

    def start(self, arguments: Mapping[str, object]) -> None:
        """The kernel's function is about to be walked with these."""

    def hides(self, statement: ast.stmt) -> bool:
        """Whether the walk passes over a statement."""
        return False

    def saw(self, node: ast.expr, value: object) -> None:
        """An expression has this value."""

    def within(self, node: ast.AST, trip: int = 0) -> AbstractContextManager[None]:
        """Encloses each walk that may meet nodes again: a helper's call, or an unrolled trip."""
        return nullcontext()
