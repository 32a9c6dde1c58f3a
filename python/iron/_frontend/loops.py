"""Loops that run at run time, and the variables that pass from trip to trip.

A body is traced once. A `for` that turns out to have no `break` or `return` is an `scf.for`. Every
other loop is an `scf.while` that tests at the end of a trip, so that it can give out values whose
types are known only once the body is traced.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from .._axes import MAX_INDEX
from .._errors import CompileError
from .._language.maths import cdiv, maximum, where
from .._language.promotion import as_index, as_tile
from .._language.values import Tile, describe, is_run_time
from . import exits
from .branches import Branch, as_type_of, can_become, cannot_leave, leaves, replaced
from .exits import BROKE, DEAD, RESULT, RETURNED, Variables
from .ir_builder import IRBuilder
from .scope import Unavailable


@dataclass(frozen=True)
class Range:
    """What `range` gives in a kernel."""

    start: Tile
    stop: Tile
    step: Tile | int
    constant: range | None = None
    """The same for Python, if its bounds are known at compile time."""


def make_range(*bounds: object) -> Range:
    if not 1 <= len(bounds) <= 3:
        raise CompileError(f"range takes one to three arguments, not {len(bounds)}")
    start, stop, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    if not isinstance(step, int) or abs(step) > MAX_INDEX:
        step = as_index(step, "the step of a range")
    elif step == 0:
        raise CompileError("the step of a range cannot be 0")
    limits = as_index(start, "a bound of a range"), as_index(stop, "a bound of a range")
    if isinstance(start, int) and isinstance(stop, int) and isinstance(step, int):
        return Range(*limits, step, range(start, stop, step))
    return Range(*limits, step)


def reversed_range(span: Range) -> Range:
    if span.constant is not None:
        backwards = span.constant[::-1]
        return make_range(backwards.start, backwards.stop, backwards.step)
    last = span.start + (maximum(_trip_count(span), 0) - 1) * span.step
    return make_range(last, span.start - span.step, -span.step)


class Loop:
    """A loop in the making, whose body assigns the names in `assigned`."""

    def __init__(
        self, builder: IRBuilder, outer: Variables, assigned: Sequence[str], counter: str = ""
    ) -> None:
        self._builder = builder
        self._outer = outer
        self._counter = counter
        self._initial = {
            name: as_tile(outer[name])
            for name in assigned
            if name != counter and isinstance(outer.get(name), Tile | bool | int | float)
        }
        self._carried: dict[str, Tile] = {}
        self._lost = {
            name: _lost_in_loop(name, outer)
            for name in (*assigned, counter)
            if name and name not in self._initial
        }
        self.temporaries: Collection[str] = tuple(self._lost)
        """The names that the body assigns, but does not pass to the next trip."""

    def over(self, span: Range, body: Callable[[Variables], Variables]) -> dict[str, object]:
        """Makes a `for` loop, and returns the variables after it."""
        builder = self._builder
        is_direct = isinstance(span.step, int) and span.step > 0
        bounds = (span.start, span.stop, span.step) if is_direct else (0, _trip_count(span), 1)
        start, stop, step = map(as_tile, bounds)
        initial = list(self._initial.values())

        block, (index, *arguments) = builder.new_block([start, *initial])
        with builder.inside(block):
            value = index if is_direct else span.start + index * span.step
            end = body({**self._entered(arguments), self._counter: value})
            results = list(self.settled(end).values())
            if is_plain := end[BROKE] is False and end[RETURNED] is False:
                builder.end_block(results)
            else:
                following, leaving = index + step, self._leaving(end, ())
                passed = [following, *results, *leaves(tuple(leaving.values()), Tile)]
                builder.end_trip(_goes_on(end, following < stop), passed)
        if is_plain:
            return self._after(builder.loop([start, stop, step], initial, block), {})

        def trips(_: Variables) -> Variables:
            return self._after(builder.repeat([start, *initial], block, passed)[1:], leaving)

        branch = Branch(builder, start < stop, self._after(initial, {}))
        branch.extend(0, trips)
        return branch.merge()

    def until_exit(self, body: Callable[[Variables], Variables]) -> dict[str, object]:
        """Makes a `while True` loop, and returns the variables after it."""
        builder, initial = self._builder, list(self._initial.values())
        block, arguments = builder.new_block(initial)
        with builder.inside(block):
            end = body(self._entered(arguments))
            if end[BROKE] is False and end[RETURNED] is False:
                raise never_ends()
            results = self.settled(end).values()
            leaving = self._leaving(end, self.temporaries)
            if end[BROKE] is False:
                leaving |= exits.taking(RETURNED, self.temporaries)
            passed = [*results, *leaves(tuple(leaving.values()), Tile)]
            builder.end_trip(_goes_on(end, True), passed)
        return self._after(builder.repeat(initial, block, passed), leaving)

    def settled(self, end: Variables) -> dict[str, Tile]:
        """What passes to the next trip, from the variables at the end of this one."""
        results = dict(self._carried)
        for name, before in self._carried.items():
            if can_become(after := end[name], before):
                results[name] = as_type_of(after, before)
            elif after is not DEAD:
                changed = _changed_in_loop(name, before, after)
                is_aliased = any(tile is before for tile in leaves(tuple(end.values()), Tile))
                if is_aliased or self._builder.is_used(before):
                    raise CompileError(changed.message, changed.note)
                # The body only reuses the name, which does no harm unless it is read afterwards.
                self._lost[name] = changed
        return results

    def _entered(self, arguments: Sequence[Tile]) -> dict[str, object]:
        self._carried = dict(zip(self._initial, arguments, strict=True))
        return {**self._outer, **self._lost, **self._carried}

    def _leaving(self, end: Variables, names: Collection[str]) -> dict[str, object]:
        """What the last trip gives out, besides the variables that it carries."""
        outside = set(map(id, self._outer.values()))

        def is_stuck(value: object) -> bool:
            if isinstance(value, Tile) or id(value) in outside:
                return False
            return any(map(is_stuck, value)) if type(value) is tuple else is_run_time(value)

        return {
            name: cannot_leave(name, end[name]) if is_stuck(end[name]) else end[name]
            for name in (*names, RETURNED, RESULT)
        }

    def _after(self, results: Sequence[Tile], leaving: Variables) -> dict[str, object]:
        rest = iter(results)
        carried = {name: next(rest) for name in self._initial}
        left = {name: replaced(value, Tile, rest) for name, value in leaving.items()}
        return {**self._outer, **carried, **self._lost, **left}


def never_ends() -> CompileError:
    return CompileError(
        "this loop never ends", "change its condition in its body, or leave it with break"
    )


def _goes_on(end: Variables, has_more: Tile | bool) -> Tile:
    for flag in (end[BROKE], end[RETURNED]):
        if flag is True:
            return as_tile(False)
        if isinstance(flag, Tile):
            has_more = ~flag if has_more is True else ~flag & has_more
    return as_tile(has_more)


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
