"""Integers that the host can work out from a call's dimensions and scalars, which never wrap.

Each knows the least and the most that any call can make it. Sums are kept as multiples of atoms,
so that an unrolled `offset += N` stays short, and so that two terms can be compared.
"""

import operator
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..._core.dtypes import i64, u64
from ..._language.builder import builder
from ..._language.maths import cdiv, maximum, minimum
from ..._language.promotion import convert
from ..._language.values import Tile

_OPERATIONS: dict[str, Callable[[Tile, Tile], Tile | int]] = {
    "*": operator.mul,
    "//": operator.floordiv,
    # The host's remainder is Python's, and the unsigned one reaches it as a single op.
    "%": lambda a, b: a.astype(u64) % b.astype(u64),
    "<": operator.lt,
    "!=": operator.ne,
    "cdiv": cdiv,
    "min": minimum,
    "max": maximum,
}
_WEIGHT_OF_AN_OP = 10


@dataclass(frozen=True, order=True)
class Atom:
    text: str
    least: int = field(compare=False)
    most: int = field(compare=False)
    weight: int = field(compare=False)
    emit: Callable[[], Tile | int] = field(compare=False)
    symbol: str = field(default="", compare=False)
    """Empty for a dimension or a scalar."""
    operands: tuple["Term", ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class Term:
    constant: int = 0
    parts: tuple[tuple[Atom, int], ...] = ()
    """Atoms and their factors, in a fixed order."""

    @staticmethod
    def of(atom: Atom) -> "Term":
        return Term(0, ((atom, 1),))

    @cached_property
    def least(self) -> int:
        return self.constant + sum(n * (a.least if n > 0 else a.most) for a, n in self.parts)

    @cached_property
    def most(self) -> int:
        return self.constant + sum(n * (a.most if n > 0 else a.least) for a, n in self.parts)

    @cached_property
    def weight(self) -> int:
        """At least the length of its text in a manifest."""
        factors = (n for n in (self.constant, *(n for _, n in self.parts)) if n != 1)
        own = sum(len(str(n)) + _WEIGHT_OF_AN_OP // 2 for n in factors if n)
        return own + sum(atom.weight + _WEIGHT_OF_AN_OP // 2 for atom, _ in self.parts)

    @property
    def has_small_numbers(self) -> bool:
        """Whether its own can be written in 64 bits, with room for a limit to be added."""
        return all(abs(n) < 2**62 for n in (self.constant, *(n for _, n in self.parts)))

    def __add__(self, other: "Term | int") -> "Term":
        if isinstance(other, int):
            return Term(self.constant + other, self.parts)
        factors = Counter(dict(self.parts))
        factors.update(dict(other.parts))
        parts = sorted(part for part in factors.items() if part[1])
        return Term(self.constant + other.constant, tuple(parts))

    def __sub__(self, other: "Term | int") -> "Term":
        return self + other * -1

    def __mul__(self, other: "Term | int") -> "Term":
        if isinstance(other, int):
            parts = tuple((atom, n * other) for atom, n in self.parts if other)
            return Term(self.constant * other, parts)
        if not (self.parts and other.parts):
            return other * self.constant if other.parts else self * other.constant
        corners = [a * b for a in (self.least, self.most) for b in (other.least, other.most)]
        return _combined("*", self, other, min(corners), max(corners))

    def divided(self, divisor: "Term", *, up: bool = False) -> "Term":
        """`divisor` must be at least 1."""

        def divide(a: int, b: int) -> int:
            return -(-a // b) if up else a // b

        if not divisor.parts and not any(n % divisor.constant for _, n in self.parts):
            parts = tuple((atom, n // divisor.constant) for atom, n in self.parts)
            return Term(divide(self.constant, divisor.constant), parts)
        ends = (divisor.least, divisor.most)
        corners = [divide(a, b) for a in (self.least, self.most) for b in ends]
        return _combined("cdiv" if up else "//", self, divisor, min(corners), max(corners))

    def __mod__(self, divisor: "Term") -> "Term":
        """`divisor` must be at least 1."""
        if not (self.parts or divisor.parts):
            return Term(self.constant % divisor.constant)
        return _combined("%", self, divisor, 0, divisor.most - 1)

    def cofactor(self, factor: "Term") -> "Term | None":
        """What it is `factor` times, if it was written so."""
        match self:
            case Term(0, [(Atom(symbol="*", operands=(a, b)), count)]) if factor in (a, b):
                return (b if a == factor else a) * count
        return None

    def capped(self, most: int) -> "Term":
        """The same, where something else sees to it that it is at most `most`."""
        match self:
            case Term(0, [(atom, 1)]) if atom.most > most:
                return Term.of(replace(atom, most=most))
        return lesser(self, Term(most))

    def is_below(self, other: "Term") -> "Term":
        gap = other - self
        return _combined("<", self, other, int(gap.least > 0), int(gap.most > 0))

    def differs(self, other: "Term") -> "Term":
        gap = other - self
        always, ever = gap.least > 0 or gap.most < 0, gap.least != 0 or gap.most != 0
        return _combined("!=", self, other, int(always), int(ever))

    def emit(self) -> Tile:
        """As an i64 scalar, for the host alone."""
        values = [convert(atom.emit(), i64) for atom, _ in self.parts]
        values = [v if n == 1 else v * n for v, (_, n) in zip(values, self.parts, strict=True)]
        if self.constant or not values:
            values.append(builder().constant(self.constant, i64))
        return sum(values[1:], values[0])

    def __str__(self) -> str:
        texts = [atom.text if n == 1 else f"{n} * {_within(atom.text)}" for atom, n in self.parts]
        texts += [str(self.constant)] if self.constant or not texts else []
        return " + ".join(texts).replace("+ -1 * ", "- ").replace("+ -", "- ")


def named(name: str, scalar: Tile, least: int, most: int) -> Term:
    return Term.of(Atom(name, least, most, len(name) + _WEIGHT_OF_AN_OP, lambda: scalar))


def lesser(a: Term, b: Term) -> Term:
    if (gap := b - a).least >= 0 or gap.most <= 0:
        return a if gap.least >= 0 else b
    return _combined("min", a, b, min(a.least, b.least), min(a.most, b.most))


def greater(a: Term, b: Term) -> Term:
    if (gap := b - a).least >= 0 or gap.most <= 0:
        return b if gap.least >= 0 else a
    return _combined("max", a, b, max(a.least, b.least), max(a.most, b.most))


def selected(condition: Term, a: Term, b: Term) -> Term:
    """`condition` is 0 or 1."""
    term = b + condition * (a - b)
    if not term.parts or a == b:
        return term
    least, most = min(a.least, b.least), max(a.most, b.most)
    return Term.of(Atom(str(term), least, most, term.weight, term.emit, "either", (a, b)))


def _combined(symbol: str, a: Term, b: Term, least: int, most: int) -> Term:
    if least == most:
        return Term(least)
    if symbol.isalpha():
        text = f"{symbol}({a}, {b})"
    else:
        text = f"{_within(str(a))} {symbol} {_within(str(b))}"
        text = f"({text})" if symbol in ("<", "!=") else text
    weight = a.weight + b.weight + _WEIGHT_OF_AN_OP

    def emit() -> Tile | int:
        return _OPERATIONS[symbol](a.emit(), b.emit())

    return Term.of(Atom(text, least, most, weight, emit, symbol, (a, b)))


def _within(text: str) -> str:
    return f"({text})" if " " in text else text
