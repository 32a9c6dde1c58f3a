"""Branches that are decided at run time, and the variables that pass through them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from .._language.captured.frozen import are_alike
from .._language.promotion import common_dtype, convert, fits
from .._language.shapes import full
from .._language.values import Tile, describe, is_run_time
from .exits import DEAD, FLAGS, Variables
from .kernel_builder import KernelBuilder
from .scope import Unavailable

UNSET = object()


@dataclass(frozen=True)
class Passed:
    """A result of the branch: its type, as a tile with no value, and what each arm gives."""

    like: Tile
    values: tuple[object, object]


class Branch:
    """An `scf.if` in the making. An arm stays open until `merge`, so more can be added to it."""

    def __init__(self, builder: KernelBuilder, condition: Tile, before: Variables) -> None:
        self.outcomes: list[Variables] = [before, before]
        """The variables at the end of each arm."""
        self._builder = builder
        self._condition = condition
        self._outside = set(map(id, before.values()))
        self._before = before  # Keeps those ids in use.
        self._blocks = [builder.new_block()[0], builder.new_block()[0]]

    def extend(self, arm: int, trace: Callable[[Variables], Variables]) -> None:
        with self._builder.inside(self._blocks[arm]):
            self.outcomes[arm] = trace(self.outcomes[arm])

    def merge(self, *, promote: bool = False) -> dict[str, object]:
        """Makes the op. With `promote`, scalars of different dtypes merge into their common one."""
        first, second = self.outcomes
        plans = {
            name: self._plan(name, first.get(name, UNSET), second.get(name, UNSET), promote)
            for name in {**first, **second}
        }
        passed = list(leaves(tuple(plans.values()), Passed))
        results = iter(self._emit(passed))
        return {
            name: replaced(plan, Passed, results)
            for name, plan in plans.items()
            if plan is not UNSET
        }

    def _emit(self, passed: list[Passed]) -> list[Tile]:
        for arm, block in enumerate(self._blocks):
            with self._builder.inside(block):
                self._builder.end_block([as_type_of(p.values[arm], p.like) for p in passed])
        return self._builder.branch(self._condition, self._blocks, [p.like for p in passed])

    def _plan(self, name: str, first: object, second: object, promote: bool) -> object:
        """The merged value, with a `Passed` for each tile that the op must give."""
        if are_same(first, second):
            return first
        if first is DEAD or second is DEAD:
            return self._plan_lone(name, first, second)
        if first is UNSET or second is UNSET:
            return Unavailable(
                f"{name} is assigned in only one branch of an if, and may have no value here",
                "assign it before the if, or in both branches",
            )
        if name in FLAGS and isinstance(first, bool) and isinstance(second, bool):
            return self._condition if first else ~self._condition
        if isinstance(first, tuple) and isinstance(second, tuple) and len(first) == len(second):
            pairs = zip(first, second, strict=True)
            return _whole([self._plan(name, *pair, promote) for pair in pairs])
        if (like := _merged_type(first, second, promote)) is not None:
            return Passed(like, (first, second))
        return _differs_between_arms(name, first, second)

    def _plan_lone(self, name: str, first: object, second: object) -> object:
        """For a variable that only one arm's paths go on to read."""
        value = second if first is DEAD else first
        if id(value) in self._outside or not is_run_time(value):
            return value
        if isinstance(value, Tile):
            return Passed(value, (first, second))
        if isinstance(value, tuple):
            pairs = ((DEAD, item) if first is DEAD else (item, DEAD) for item in value)
            return _whole([self._plan_lone(name, *pair) for pair in pairs])
        return cannot_leave(name, value)


def leaves[T](value: object, kind: type[T]) -> Iterator[T]:
    """The objects of a kind in a nest of tuples."""
    if isinstance(value, kind):
        yield value
    elif type(value) is tuple:
        for item in value:
            yield from leaves(item, kind)


def replaced(value: object, kind: type, replacements: Iterator[Tile]) -> object:
    """`value`, with each of its `leaves` replaced in turn."""
    if isinstance(value, kind):
        return next(replacements)
    if isinstance(value, tuple) and next(leaves(value, kind), None) is not None:
        return tuple(replaced(item, kind, replacements) for item in value)
    return value


def cannot_leave(name: str, value: object) -> Unavailable:
    return Unavailable(
        f"{name} is {describe(value)}, which cannot leave the run-time branch or loop that made it",
        "only tiles and numbers can; pass on its offsets, and take it again afterwards",
    )


def can_become(value: object, like: Tile) -> bool:
    if isinstance(value, Tile):
        return value.dtype is like.dtype and value.shape == like.shape
    if not isinstance(value, bool | int | float) or like.shape:
        return False
    return common_dtype(like, value) is like.dtype and fits(value, like.dtype)


def as_type_of(value: object, like: Tile) -> Tile:
    if value is DEAD:
        return full(like.shape, 0, like.dtype)
    assert isinstance(value, Tile | bool | int | float)
    return convert(value, like.dtype)


def _whole(parts: Sequence[object]) -> object:
    """A tuple is unavailable if any part is."""
    return next((part for part in parts if isinstance(part, Unavailable)), tuple(parts))


def _merged_type(first: object, second: object, promote: bool) -> Tile | None:
    """A tile with no value, whose type both can take."""
    if not isinstance(first, Tile | int | float) or not isinstance(second, Tile | int | float):
        return None
    tiles = [value for value in (first, second) if isinstance(value, Tile)]
    if not tiles or (promote and not any(tile.shape for tile in tiles)):
        return Tile(None, common_dtype(first, second))
    like = Tile(None, tiles[0].dtype, tiles[0].shape)
    return like if can_become(first, like) and can_become(second, like) else None


def _differs_between_arms(name: str, first: object, second: object) -> Unavailable:
    for value in (first, second):
        if isinstance(value, Unavailable):
            return value
    return Unavailable(
        f"{name} is {describe(first)} in one branch, but {describe(second)} in the other",
        "a run-time condition chooses only between tiles or numbers of one dtype and shape",
    )


def are_same(first: object, second: object) -> bool:
    return first is second or (isinstance(first, int | float | str) and are_alike(first, second))
