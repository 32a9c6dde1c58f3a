"""Bounds for differences of integers that move together, such as `i - i // N * N`.

The operands' own bounds would put that anywhere within the whole range of `i`.
"""

import operator
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from ..operations import Block, Operation, Value
from . import intervals
from .intervals import Interval, exactly

type _Polynomial = dict[tuple[Value, ...], int]
"""The factor of each product, whose values are in the order that they were made in."""

_MAX_PRODUCTS, _MAX_DEPTH = 8, 3
_AGE = operator.attrgetter("serial")


class Relations:
    def __init__(
        self, body: Block, known: Mapping[Value, Interval], opaque: Collection[Value]
    ) -> None:
        """`known` is read as it grows. The ops that make an `opaque` value say nothing of it."""
        self._known = known
        self._opaque = opaque
        self._polynomials: dict[Value, _Polynomial] = {}
        self._quotients: dict[Value, tuple[Value, _Polynomial]] = {}
        self._extremes: dict[Value, Operation] = {}
        self._ranges: dict[Value, Sequence[Value]] = {}
        self._read(body)

    def difference(self, a: Value, b: Value) -> Interval | None:
        """None unless something of `a` cancels something of `b`."""
        first, second = self._of(a), self._of(b)
        return self._after_cancelling(first, _scaled(second, -1), _MAX_DEPTH)

    def increase(self, before: Value, after: Value) -> Interval | None:
        """What is added to `before`, if that is made of known values."""
        return self._bounds(_sum(self._of(after), _scaled(self._of(before), -1)))

    def growth(self, before: Value, after: Value) -> Interval | None:
        """What `before` is multiplied by, if that is made of known values."""
        products = self._of(after)
        if any(values.count(before) != 1 for values in products):
            return None
        return self._bounds(
            {tuple(v for v in values if v is not before): n for values, n in products.items()}
        )

    def _read(self, block: Block) -> None:
        for op in block.operations:
            for region in op.regions:
                self._read(region)
            if op.name == "scf.for":
                self._ranges[op.regions[0].arguments[0]] = op.operands[:2]
            elif op.element == "i32" and op.results[0] not in self._opaque:
                polynomial = self._spelt_out(op)
                if polynomial is not None and len(polynomial) <= _MAX_PRODUCTS:
                    self._polynomials[op.results[0]] = polynomial

    def _spelt_out(self, op: Operation) -> _Polynomial | None:
        match op.name, [*map(self._of, op.operands)]:
            case "arith.constant", _:
                return _sum({(): intervals.of_constant(op).low.constant}, {})
            case "iron.splat", [scalar]:
                return scalar
            case "arith.addi", [a, b]:
                return _sum(a, b)
            case "arith.subi", [a, b]:
                return _sum(a, _scaled(b, -1))
            case "arith.muli", [a, b] if max(map(len, (*a, *b)), default=0) < _MAX_PRODUCTS:
                return _product(a, b)
            case "arith.shli", [a, count] if count.keys() == {()}:
                return _scaled(a, 2 ** count[()])
            case "arith.shrsi", [_, count] if count.keys() == {()}:
                self._quotients[op.results[0]] = op.operands[0], {(): 2 ** count[()]}
            case "arith.floordivsi", [_, divisor]:
                self._quotients[op.results[0]] = op.operands[0], divisor
            case "arith.minsi" | "arith.maxsi", _:
                self._extremes[op.results[0]] = op
        return None

    def _of(self, value: Value) -> _Polynomial:
        return self._polynomials.get(value, {(value,): 1})

    def _after_cancelling(self, a: _Polynomial, b: _Polynomial, depth: int) -> Interval | None:
        """Of `a + b`."""
        total = _sum(a, b)
        cancels = any(values and n * b.get(values, 0) < 0 for values, n in a.items())
        return self._rewritten(total, depth) or (self._bounds(total) if cancels else None)

    def _rewritten(self, total: _Polynomial, depth: int) -> Interval | None:
        if not depth:
            return None
        for value in sorted(
            {value for values in total for value in values}, key=_AGE, reverse=True
        ):
            found = None
            if value in self._quotients:
                found = self._with_remainder(total, value, depth - 1)
            elif (sign := total.get((value,))) in (1, -1):
                found = self._between_ends(_scaled(total, sign), value, depth - 1)
                found = found and intervals.multiply(found, exactly(sign))
            if found:
                return found
        return None

    def _with_remainder(self, total: _Polynomial, quotient: Value, depth: int) -> Interval | None:
        dividend, divisor = self._quotients[quotient]
        remainder = _sum(self._of(dividend), _product({(quotient,): -1}, divisor))
        if any(values and total.get(values) != n for values, n in remainder.items()):
            return None
        rest = _sum(total, _scaled(remainder, -1))
        whole, by = self._known.get(dividend), self._bounds(divisor)
        added = self._rewritten(rest, depth) or self._bounds(rest)
        return whole and by and added and intervals.add(intervals.remainder(whole, by), added)

    def _between_ends(self, total: _Polynomial, value: Value, depth: int) -> Interval | None:
        """Puts in place of a minimum, a maximum or a counter each of the two that bound it."""
        op = self._extremes.get(value)
        rest = _sum(total, {(value,): -1})
        ends = [*map(self._of, op.operands if op else self._ranges.get(value, ()))]
        found = [self._after_cancelling(end, rest, depth) for end in ends]
        if not any(found):
            return None
        a, b = (f or self._bounds(_sum(end, rest)) for f, end in zip(found, ends, strict=True))
        if not (a and b):
            return None
        if op is None:
            return replace(a, high=b.high - 1, varies=True)
        return (intervals.least if op.name == "arith.minsi" else intervals.most)(a, b)

    def _bounds(self, polynomial: _Polynomial) -> Interval | None:
        total = exactly(0)
        for values, factor in polynomial.items():
            product = exactly(factor)
            for value in values:
                if value not in self._known:
                    return None
                product = intervals.multiply(product, self._known[value])
            total = intervals.add(total, product)
        return total


def _sum(a: _Polynomial, b: _Polynomial) -> _Polynomial:
    total = Counter(a)
    total.update(b)
    return {values: factor for values, factor in total.items() if factor}


def _scaled(polynomial: _Polynomial, by: int) -> _Polynomial:
    return {values: factor * by for values, factor in polynomial.items()}


def _product(a: _Polynomial, b: _Polynomial) -> _Polynomial:
    total: _Polynomial = {}
    for first, factor in a.items():
        joined = {tuple(sorted(first + second, key=_AGE)): factor * n for second, n in b.items()}
        total = _sum(total, joined)
    return total
