"""Values that stand for what a call gives. The walk asks them what each use of them means."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from .._core.annotations import Choice
from .._core.errors import CompileError


class Symbolic:
    """Its `repr` names it in errors."""

    def _operate(self, symbol: str, operands: Sequence[Any]) -> object:
        """The result of an operator, such as `+`, `not in` or `neg`, or else NotImplemented.

        This is one of the operands, or is in a tuple that is compared or searched.
        """
        return NotImplemented

    def _truth(self, builder: Any) -> Any:
        """What to branch on: a bool, or a bool scalar."""
        return bool(self)

    def _attribute(self, name: str) -> object:
        raise CompileError(f"{self} has no attribute {name}")

    def _is_run_time(self) -> bool:
        """Whether it holds a value that exists only when a kernel runs."""
        return False


class EndsWalk(Exception):
    """Leaves a walk early. It is no fault of the author's."""


class Settles(EndsWalk):
    """A trace needs the value of a deferred setting, so it must be made again for each."""

    def __init__(self, name: str, entry: str = "") -> None:
        self.name = name
        self.entry = entry
        """Whose setting it is, once the exception has left the trace."""


@dataclass(frozen=True, eq=False)
class Deferred(Symbolic):
    """A const, or an optional tensor's presence, of which one trace serves several values."""

    _name: str
    _values: tuple[Choice, ...]
    _tensor: object = None
    """The tensor, where it is present."""

    def _operate(self, symbol: str, operands: Sequence[Any]) -> object:
        raise Settles(self._name)

    def _truth(self, builder: Any) -> Any:
        raise Settles(self._name)

    def _attribute(self, name: str) -> object:
        raise Settles(self._name)


def symbols_in(values: Iterable[object]) -> Iterator[Symbolic]:
    """Those among some values, or in tuples among them."""
    for value in values:
        if isinstance(value, Symbolic):
            yield value
        elif type(value) is tuple:
            yield from symbols_in(value)


def settle(*values: object) -> None:
    """For code that is about to read these values, and knows nothing of deferral."""
    for symbol in symbols_in(values):
        if isinstance(symbol, Deferred):
            raise Settles(symbol._name)
