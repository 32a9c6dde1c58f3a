"""Loops and branches that are decided at run time, and the variables that pass through them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from .._annotations import MAX_INDEX
from .._errors import CompileError
from .._language.maths import cdiv, where
from .._language.promotion import as_index, as_tile, common_dtype, convert, fits
from .._language.values import Tile, describe
from .ir_builder import IRBuilder
from .scope import Scope, Unavailable

type Variables = Mapping[str, object]


@dataclass(frozen=True)
class Range:
    """What `range` gives in a kernel."""

    start: Tile
    stop: Tile
    step: Tile | int


def make_range(*bounds: object) -> Range:
    if not 1 <= len(bounds) <= 3:
        raise CompileError(f"range takes one to three arguments, not {len(bounds)}")
    start, stop, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    if not isinstance(step, int) or abs(step) > MAX_INDEX:
        step = as_index(step, "the step of a range")
    elif step == 0:
        raise CompileError("the step of a range cannot be 0")
    return Range(as_index(start, "a bound of a range"), as_index(stop, "a bound of a range"), step)


def loop(
    builder: IRBuilder,
    scope: Scope,
    span: Range,
    counter: str,
    assigned: Sequence[str],
    body: Callable[[], None],
) -> None:
    """Traces `body` once. It assigns the names in `assigned`, which pass from trip to trip."""
    outer = scope.variables
    initial = {
        name: as_tile(outer[name])
        for name in assigned
        if name != counter and isinstance(outer.get(name), Tile | bool | int | float)
    }
    lost = {name: _lost_in_loop(name, outer) for name in (*assigned, counter)}
    is_direct = isinstance(span.step, int) and span.step > 0
    bounds = (span.start, span.stop, span.step) if is_direct else (0, _trip_count(span), 1)
    limits = [as_tile(bound) for bound in bounds]

    block, (index, *arguments) = builder.new_block([limits[0], *initial.values()])
    carried = dict(zip(initial, arguments, strict=True))
    with builder.inside(block):
        value = index if is_direct else span.start + index * span.step
        scope.variables = {**outer, **lost, **carried, counter: value}
        body()
        results = []
        for name, before in carried.items():
            after = scope.variables[name]
            if _can_become(after, before):
                del lost[name]
                results.append(_as_type_of(after, before))
                continue
            changed = _changed_in_loop(name, before, after)
            is_aliased = any(value is before for value in scope.variables.values())
            if is_aliased or builder.is_used(before):
                raise CompileError(changed.message, changed.note)
            # The body only reuses the name, which does no harm unless it is read after the loop.
            lost[name] = changed
            results.append(before)
        builder.end_block(results)
    final = builder.loop(limits, list(initial.values()), block)
    scope.variables = {**outer, **dict(zip(initial, final, strict=True)), **lost}


def _trip_count(span: Range) -> Tile | int:
    """scf.for counts only upwards. A run-time step of 0 makes no trips, and so cannot hang."""
    if isinstance(span.step, int):
        return cdiv(span.start - span.stop, -span.step)
    is_zero = span.step == 0
    return where(is_zero, 0, cdiv(span.stop - span.start, where(is_zero, 1, span.step)))


def _lost_in_loop(name: str, outer: Variables) -> Unavailable:
    before = outer.get(name)
    if name in outer and not isinstance(before, Unavailable | Tile | bool | int | float):
        return Unavailable(
            f"{name} is {describe(before)}, so a loop cannot change it",
            "only tiles and numbers pass from one trip to the next",
        )
    return Unavailable(
        f"{name} gets its value inside a loop, and may have none here",
        "to carry a value out of a trip, assign it to a variable that is set before the loop",
    )


def _changed_in_loop(name: str, before: Tile, after: object) -> Unavailable:
    if isinstance(after, Unavailable):
        return after
    note = "a variable keeps its dtype and shape through a loop"
    if isinstance(after, Tile):
        note += f"; convert it, or start from iron.zeros({after.shape}, {after.dtype})"
    return Unavailable(
        f"{name} is {describe(before)} before the loop, but {describe(after)} after a trip", note
    )


def branch(
    builder: IRBuilder,
    condition: Tile,
    arms: Sequence[Callable[[], Variables]],
    *,
    promote: bool = False,
) -> dict[str, object]:
    """Traces both arms, and merges the variables that they return.

    With `promote`, scalars of different dtypes merge into their common one.
    """
    blocks, outcomes = [], []
    for arm in arms:
        blocks.append(builder.new_block()[0])
        with builder.inside(blocks[-1]):
            outcomes.append(arm())

    merged: dict[str, object] = {}
    passed: dict[str, Tile] = {}
    for name in {**outcomes[0], **outcomes[1]}:
        if any(name not in outcome for outcome in outcomes):
            merged[name] = Unavailable(
                f"{name} is assigned in only one branch of an if, and may have no value here",
                "assign it before the if, or in both branches",
            )
        elif _are_same(first := outcomes[0][name], second := outcomes[1][name]):
            merged[name] = first
        elif (like := _merged_type(first, second, promote)) is not None:
            passed[name] = like
        else:
            merged[name] = _differs_between_arms(name, first, second)

    for block, outcome in zip(blocks, outcomes, strict=True):
        with builder.inside(block):
            builder.end_block([_as_type_of(outcome[name], like) for name, like in passed.items()])
    results = builder.branch(condition, blocks, list(passed.values()))
    return merged | dict(zip(passed, results, strict=True))


def _are_same(first: object, second: object) -> bool:
    if isinstance(first, int | float | str) and type(first) is type(second):
        return repr(first) == repr(second)  # Tells 0.0 from -0.0.
    return first is second


def _merged_type(first: object, second: object, promote: bool) -> Tile | None:
    """A tile with no value, whose type both can take."""
    if not isinstance(first, Tile | int | float) or not isinstance(second, Tile | int | float):
        return None
    tiles = [value for value in (first, second) if isinstance(value, Tile)]
    if not tiles or (promote and not any(tile.shape for tile in tiles)):
        return Tile(None, common_dtype(first, second))
    like = Tile(None, tiles[0].dtype, tiles[0].shape)
    return like if _can_become(first, like) and _can_become(second, like) else None


def _differs_between_arms(name: str, first: object, second: object) -> Unavailable:
    for value in (first, second):
        if isinstance(value, Unavailable):
            return value
    return Unavailable(
        f"{name} is {describe(first)} in one branch, but {describe(second)} in the other",
        "a run-time condition chooses only between tiles or numbers of one dtype and shape",
    )


def _can_become(value: object, like: Tile) -> bool:
    if isinstance(value, Tile):
        return value.dtype is like.dtype and value.shape == like.shape
    if not isinstance(value, bool | int | float) or like.shape:
        return False
    return common_dtype(like, value) is like.dtype and fits(value, like.dtype)


def _as_type_of(value: object, like: Tile) -> Tile:
    assert isinstance(value, Tile | bool | int | float)
    return convert(value, like.dtype)
