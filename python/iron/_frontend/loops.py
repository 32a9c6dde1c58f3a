"""Loops that run at run time, and the variables that pass from iteration to iteration.

A body is traced once. A `for` that turns out to have no `break` or `return`, and counts in 32 bits,
is an `scf.for`. Every other loop is an `scf.while` that tests at the end of an iteration, so that
it can give out values whose types are known only once the body is traced.
"""

from collections.abc import Callable, Collection, Sequence

from .._core.axes import MAX_INDEX
from .._core.dtypes import i32, u32
from .._core.errors import CompileError
from .._language.promotion import as_tile, convert
from .._language.values import Tile, describe, is_run_time
from . import exits
from .branches import Branch, as_type_of, can_become, cannot_leave, leaves, replaced
from .exits import BROKE, DEAD, RESULT, RETURNED, Variables
from .kernel_builder import KernelBuilder
from .ranges import Range
from .scope import Unavailable


class Loop:
    """A loop in the making, whose body assigns the names in `assigned`."""

    def __init__(
        self, builder: KernelBuilder, outer: Variables, assigned: Sequence[str], counter: str = ""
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
        """The names that the body assigns, but does not pass to the next iteration."""

    def over(self, span: Range, body: Callable[[Variables], Variables]) -> dict[str, object]:
        """Makes a `for` loop, and returns the variables after it."""
        builder = self._builder
        start, stop, step, counter = _counting(span)
        initial = list(self._initial.values())

        block, (index, *arguments) = builder.new_block([start, *initial])
        with builder.inside(block):
            value = counter(index)
            end = body({**self._entered(arguments), self._counter: value})
            results = list(self.settled(end).values())
            is_plain = end[BROKE] is end[RETURNED] is False and index.dtype is i32
            if not (is_plain and value is index):  # Or else the loop itself says as much.
                builder.note(value, "range", span.start, span.stop, span.step)
            if is_plain:
                builder.end_block(results)
            else:
                leaving = self._leaving(end, ())
                passed = [index + step, *results, *leaves(tuple(leaving.values()), Tile)]
                # What is left is positive, whereas the next index may have wrapped.
                has_more = (stop - index).astype(span.unsigned) > step.astype(span.unsigned)
                builder.end_iteration(_goes_on(end, has_more), passed)
        if is_plain:
            return self._after(builder.loop([start, stop, step], initial, block), {})

        def iterations(_: Variables) -> Variables:
            return self._after(builder.repeat([start, *initial], block, passed)[1:], leaving)

        branch = Branch(builder, start < stop, self._after(initial, {}))
        branch.extend(0, iterations)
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
            builder.end_iteration(_goes_on(end, True), passed)
        return self._after(builder.repeat(initial, block, passed), leaving)

    def settled(self, end: Variables) -> dict[str, Tile]:
        """What passes to the next iteration, from the variables at the end of this one."""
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
        """What the last iteration gives out, besides the variables that it carries."""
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


def _counting(span: Range) -> tuple[Tile, Tile, Tile, Callable[[Tile], Tile]]:
    """The start, stop and step of an index that rises, and the counter that goes with it."""
    if span.counts_up_in_i32:
        start, stop, step = (convert(each, i32) for each in (span.start, span.stop, span.step))
        return start, stop, step, lambda index: index
    count = span.iterations()
    if count.dtype is not u32:
        zero, one = convert(0, count.dtype), convert(1, count.dtype)
        return zero, count, one, lambda index: span.counter(index, count)
    # From the lowest i32, there is room for as many iterations as a u32 counts.
    first = as_tile(-MAX_INDEX - 1)
    stop = first + count.astype(i32)
    return first, stop, as_tile(1), lambda index: span.counter((index - first).astype(u32), count)


def _goes_on(end: Variables, has_more: Tile | bool) -> Tile:
    for flag in (end[BROKE], end[RETURNED]):
        if flag is True:
            return as_tile(False)
        if isinstance(flag, Tile):
            has_more = ~flag if has_more is True else ~flag & has_more
    return as_tile(has_more)


def _lost_in_loop(name: str, outer: Variables) -> Unavailable:
    before = outer.get(name)
    if name in outer and not isinstance(before, Unavailable | Tile | bool | int | float):
        return Unavailable(
            f"{name} is {describe(before)}, so a loop cannot change it",
            "only tiles and numbers pass from one iteration to the next",
        )
    return Unavailable(
        f"{name} gets its value inside a loop, and may have none here",
        "to carry a value out of an iteration, assign it to a variable that is set before the loop",
    )


def _changed_in_loop(name: str, before: Tile, after: object) -> Unavailable:
    if isinstance(after, Unavailable):
        return after
    note = "a variable keeps its dtype and shape through a loop"
    if isinstance(after, Tile):
        note += f"; convert it, or start from iron.zeros({after.shape}, {after.dtype})"
    return Unavailable(
        f"{name} is {describe(before)} before the loop, but {describe(after)} after an iteration",
        note,
    )
