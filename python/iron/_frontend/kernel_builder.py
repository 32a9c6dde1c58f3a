"""What the walk builds when it traces a kernel."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

from .._core.annotations import Choice
from .._core.span import Place
from .._language.builder import Builder
from .._language.captured.frozen import is_frozen
from .._language.promotion import as_operand
from .._language.symbolic import Settles
from .._language.values import Tile
from . import calls

type Case = tuple[tuple[str, Choice], ...]
"""A value for each deferred setting."""


class KernelBuilder(Builder):
    """Adds run-time control flow: fill each block, and then make the op that holds it."""

    noun = "a kernel"
    place: Place
    """Where the walk is, which new ops take as their location."""
    cases: Sequence[Case] = ((),)
    """Those that reach the place where the walk is."""
    tested_setting: str | None = None
    """What the innermost branch on a setting tests, if the walk is in one."""
    last_setting: str | None = None
    """The deferred one that the walk read last, which is the likely cause of an error."""

    def size_of(self, axis: object) -> object:
        return as_operand(axis)

    def call(self, callee: object, args: Sequence[Any], kwargs: Mapping[str, Any]) -> object:
        """A call of anything but an `@iron.func`."""
        # The cases share Python's objects, so none may change in only some of them.
        if self.tested_setting and not (
            calls.is_in_language(callee) or is_frozen((callee, *args, *kwargs.values()))
        ):
            raise Settles(self.tested_setting)
        return calls.call(callee, args, kwargs)

    @abstractmethod
    def setting_in(self, name: str, values: Sequence[Choice]) -> Tile: ...

    @abstractmethod
    def speculate(self, arm: Any, setting: str) -> Any:
        """Moves the ops of a branch on a setting to before the branch, and gives an empty arm."""

    @abstractmethod
    def new_block(self, like: Sequence[Tile] = ()) -> tuple[Any, list[Tile]]:
        """A block, and its arguments, which have the types of `like`."""

    @abstractmethod
    def inside(self, block: Any) -> AbstractContextManager[None]: ...

    @abstractmethod
    def is_used(self, tile: Tile) -> bool: ...

    @abstractmethod
    def end_block(self, results: Sequence[Tile]) -> None: ...

    @abstractmethod
    def end_iteration(self, again: Tile, results: Sequence[Tile]) -> None: ...

    @abstractmethod
    def branch(self, condition: Tile, arms: Sequence[Any], like: Sequence[Tile]) -> list[Tile]: ...

    @abstractmethod
    def loop(self, bounds: Sequence[Tile], initial: Sequence[Tile], body: Any) -> list[Tile]:
        """`bounds` are the start, the stop and a positive step."""

    @abstractmethod
    def repeat(self, initial: Sequence[Tile], body: Any, like: Sequence[Tile]) -> list[Tile]:
        """Runs `body` at least once. The first results of its `end_iteration` start the next."""
