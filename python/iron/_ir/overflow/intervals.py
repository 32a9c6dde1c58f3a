"""What an integer of a kernel would be if nothing wrapped: between two terms, for each call."""

import functools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from ..operations import Operation
from .terms import Term, greater, lesser, selected

ZERO, ONE = Term(0), Term(1)
_WIDTH = 32
_MAX_DIVIDEND_WEIGHT = 40
"""A longer one is a flat index, which is seldom below its divisor and would swell each bound."""


@dataclass(frozen=True)
class Interval:
    low: Term
    high: Term
    is_size: bool = False
    """Whether it is arithmetic on a dimension."""
    is_place: bool = False
    """Whether it is arithmetic on a counter, or a workgroup's place, that a dimension bounds."""
    varies: bool = False
    """Whether it differs within a launch."""

    @property
    def exact(self) -> Term | None:
        return self.low if self.low == self.high else None

    @property
    def constant(self) -> int | None:
        return self.low.constant if self.exact and not self.low.parts else None

    @property
    def is_natural(self) -> bool:
        return self.low.least >= 0


_EITHER = Interval(ZERO, ONE, varies=True)


def exactly(number: int) -> Interval:
    return Interval(Term(number), Term(number))


def of_constant(op: Operation) -> Interval:
    text = op.attributes["value"].partition(" ")[0]
    number = int(text == "true") if op.element == "i1" else int(text)
    return exactly((number + 2**31) % 2**32 - 2**31)


def between(low: Term, high: Term, *sources: Interval) -> Interval:
    is_size, is_place = any(s.is_size for s in sources), any(s.is_place for s in sources)
    return Interval(low, high, is_size, is_place, any(s.varies for s in sources))


def point(term: Term, *sources: Interval) -> Interval:
    return between(term, term, *sources)


def _around(terms: Iterable[Term], *sources: Interval) -> Interval:
    ends = [*dict.fromkeys(terms)]
    return between(functools.reduce(lesser, ends), functools.reduce(greater, ends), *sources)


def add(a: Interval, b: Interval) -> Interval:
    return between(a.low + b.low, a.high + b.high, a, b)


def subtract(a: Interval, b: Interval) -> Interval:
    return between(a.low - b.high, a.high - b.low, a, b)


def multiply(a: Interval, b: Interval) -> Interval:
    for one, factor in ((a, b), (b, a)):
        if factor.constant is not None:
            ends = one.low * factor.constant, one.high * factor.constant
            return between(*(ends if factor.constant >= 0 else ends[::-1]), a, b)
    if a.is_natural and b.is_natural:
        return between(a.low * b.low, a.high * b.high, a, b)
    return _around((x * y for x in (a.low, a.high) for y in (b.low, b.high)), a, b)


def divide(a: Interval, b: Interval, *, up: bool = False) -> Interval:
    """A divisor of 0 counts as 1, which gives a result of no smaller magnitude."""
    if not b.is_natural:
        if b.exact:  # Turn both signs round where the divisor is negative.
            sign = point(ONE - b.exact.is_below(ZERO) * 2)
            size = greater(greater(b.exact, b.exact * -1), ZERO)
            return divide(multiply(a, sign), point(size, b), up=up)
        reach = absolute(a).high
        return between(reach * -1, reach, a, b)
    least, most = greater(b.low, ONE), greater(b.high, ONE)
    if not a.is_natural:
        lows, highs = ([end.divided(by, up=up) for by in (least, most)] for end in (a.low, a.high))
        return between(lesser(*lows), greater(*highs), a, b)
    # One axis of a grid often stands for two.
    count = None if up else (a.high + 1).cofactor(b.low)
    high = count - 1 if count else a.high.divided(least, up=up)
    return between(a.low.divided(most, up=up), high, a, b)


def remainder(a: Interval, b: Interval) -> Interval:
    if a.exact and b.exact and b.is_natural:
        return point(a.exact % greater(b.exact, ONE), a, b)
    high = greater(b.high - 1, ZERO)
    if a.is_natural and a.high.weight <= _MAX_DIVIDEND_WEIGHT:
        high = lesser(high, a.high)
    return between(lesser(b.low + 1, ZERO), high, a, b)


def least(a: Interval, b: Interval) -> Interval:
    return between(lesser(a.low, b.low), lesser(a.high, b.high), a, b)


def most(a: Interval, b: Interval) -> Interval:
    return between(greater(a.low, b.low), greater(a.high, b.high), a, b)


def at_most(a: Interval, limit: Term) -> Interval:
    high = lesser(a.high, limit)
    return replace(a, low=high if a.exact else a.low, high=high)


def at_least(a: Interval, limit: Term) -> Interval:
    low = greater(a.low, limit)
    return replace(a, low=low, high=low if a.exact else a.high)


def absolute(a: Interval) -> Interval:
    return most(most(a, multiply(a, exactly(-1))), exactly(0))


def choose(condition: Interval | None, a: Interval, b: Interval) -> Interval:
    if condition and (holds := condition.exact):
        return between(selected(holds, a.low, b.low), selected(holds, a.high, b.high), a, b)
    return between(lesser(a.low, b.low), greater(a.high, b.high), a, b, _EITHER)


def power(base: Interval, exponent: Interval) -> Interval | None:
    """A larger exponent than the width counts as that, which overflows too."""
    if exponent.constant is not None:
        return functools.reduce(multiply, [base] * min(exponent.constant, _WIDTH), exactly(1))
    if base.constant is None or base.constant < 2:
        if exponent.high.most > _WIDTH:
            return None
        reach = greater(math.prod([absolute(base).high] * exponent.high.most, start=ONE), ONE)
        return between(ZERO if base.is_natural else reach * -1, reach, base, exponent)

    def raised(count: Term, factor: int) -> Term:
        count, result = lesser(greater(count, ZERO), Term(_WIDTH - 1)), ONE
        for bit in (1, 2, 4, 8, 16):
            extra = min(factor**bit, 2**_WIDTH) - 1
            result = result * (count.divided(Term(bit)) % Term(2) * extra + 1)
        return result

    low = raised(exponent.low, base.constant) if exponent.is_natural else ZERO
    return between(low, raised(exponent.high, base.constant), base, exponent)


def shift_left(a: Interval, count: Interval) -> Interval | None:
    factor = power(exactly(2), count)
    return factor and multiply(a, factor)


def shift_right(a: Interval, count: Interval) -> Interval:
    if count.constant is not None and 0 <= count.constant < _WIDTH:
        return divide(a, exactly(2**count.constant))
    return between(lesser(a.low, ZERO), greater(a.high, ZERO), a, count)


def bitwise_and(a: Interval, b: Interval) -> Interval | None:
    for value, mask in ((a, b), (b, a)):
        if mask.constant is not None and mask.constant < 0 and (-mask.constant).bit_count() == 1:
            unit = exactly(-mask.constant)
            return multiply(divide(value, unit), unit)
    # `N - 1` is negative only where an axis is empty.
    masks = [s for s in (a, b) if s.is_natural or (s.is_size and s.exact and s.low.least == -1)]
    highs = [greater(mask.high, ZERO) for mask in masks]
    return between(ZERO, functools.reduce(lesser, highs), a, b) if highs else None


def bitwise_or(a: Interval, b: Interval) -> Interval | None:
    if a.is_natural and b.is_natural:
        return between(ZERO, a.high + b.high, a, b)
    if 1 in (a.constant, b.constant) and not (a.is_size or b.is_size):  # A hash's odd factor.
        return None
    return between(lesser(a.low, b.low), greater(a.high, ZERO) + greater(b.high, ZERO), a, b)


def bitwise_xor(a: Interval, b: Interval) -> Interval | None:
    if b.constant == -1:
        return subtract(b, a)
    return bitwise_or(a, b) if a.is_natural and b.is_natural else None


def compared(test: Callable[[Term, Term], Term], a: Interval, b: Interval) -> Interval:
    if a.exact and b.exact:
        return point(test(a.exact, b.exact))
    return _EITHER


def counter(start: Interval, stop: Interval, step: Interval | None) -> Interval:
    """Of a range."""
    by = step and step.constant
    low, high = lesser(start.low, stop.low + 1), greater(start.high, stop.high - 1)
    if by and by > 0:
        low, high = start.low, stop.high - 1
        if start.exact:
            high = start.exact + (high - start.exact).divided(Term(by)) * by
    elif by:
        low, high = stop.low + 1, start.high
    is_place = any(end.is_size or end.is_place for end in (start, stop))
    return Interval(low, high, is_place=is_place, varies=True)
