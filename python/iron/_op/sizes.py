"""The integers of an op that only a call can give, as a manifest's expressions."""

import functools
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from .._core.axes import value_of
from .._core.errors import CompileError, shown

type Int = Size | int

_MAX_TERMS = 1000
_MAX_DEPTH = 60
_ATOM = 7
_OPERATORS: dict[str, tuple[int, Callable[[int, int], int]]] = {
    "or": (1, lambda a, b: a or b),
    "and": (2, lambda a, b: a and b),
    "<": (4, operator.lt),
    "<=": (4, operator.le),
    ">": (4, operator.gt),
    ">=": (4, operator.ge),
    "==": (4, operator.eq),
    "!=": (4, operator.ne),
    "+": (5, operator.add),
    "-": (5, operator.sub),
    "*": (6, operator.mul),
    "//": (6, operator.floordiv),
    "%": (6, operator.mod),
    "cdiv": (_ATOM, lambda a, b: -(-a // b)),
    "min": (_ATOM, min),
    "max": (_ATOM, max),
}
_OPPOSITES = {"<": ">=", ">=": "<", ">": "<=", "<=": ">", "==": "!=", "!=": "=="}


@dataclass(frozen=True)
class Size:
    """Equal texts are equal sizes."""

    text: str
    level: int = _ATOM
    """How tightly its outermost operator binds."""
    terms: int = 1
    depth: int = 1
    opposite: str = ""
    """For a comparison, the text of the one that holds when it does not."""

    def __post_init__(self) -> None:
        if self.terms > _MAX_TERMS or self.depth > _MAX_DEPTH:
            raise CompileError(
                f"an expression in an op has at most {_MAX_TERMS} terms, {_MAX_DEPTH} deep",
                "a variable stands for its whole expression each time that it is used",
            )

    def __repr__(self) -> str:
        return self.text

    def __bool__(self) -> NoReturn:
        raise CompileError(
            f"{self} is not known at compile time",
            "an op can compute with it, branch on it, and pass it to a kernel",
        )

    __index__ = __float__ = __bool__


def as_int(value: object, role: str) -> Int:
    if isinstance(value, Size):
        return value
    if isinstance(value, int | np.integer) and abs(int(value)) < 2**63:
        return int(value)
    raise CompileError(f"{role} must be a 64-bit integer, not {shown(value)}")


def combine(symbol: str, left: Int, right: Int) -> Int:
    level, function = _OPERATORS[symbol]
    if right == 0 and symbol in ("//", "%", "cdiv"):
        raise CompileError("division by zero")
    if isinstance(left, int) and isinstance(right, int):
        return int(function(left, right))
    match symbol, left, right:
        case ("*", 0, _) | ("*", _, 0) | ("and", 0, _) | ("%", _, 1):
            return 0
        case ("+" | "-", _, 0) | ("*" | "//" | "cdiv", _, 1):
            return left
        case ("+" | "or", 0, _) | ("*", 1, _) | ("and", int(), _):
            return right
        case "or", int(), _:
            return left
        case "==" | "<=" | ">=" | "!=" | "<" | ">", _, _ if left == right:
            return int(function(0, 0))

    a, b = _as_size(left), _as_size(right)
    terms, depth = a.terms + b.terms + 1, max(a.depth, b.depth) + 1
    if level == _ATOM:
        return Size(f"{symbol}({a}, {b})", level, terms, depth)
    # Comparisons would chain, so they bracket an equal on the left too.
    first, second = _within(a, level + (symbol in _OPPOSITES)), _within(b, level + 1)
    opposite = f"{first} {_OPPOSITES[symbol]} {second}" if symbol in _OPPOSITES else ""
    return Size(f"{first} {symbol} {second}", level, terms, depth, opposite)


def negated(condition: Size) -> Size:
    terms, depth = condition.terms, condition.depth
    if condition.opposite:
        return Size(condition.opposite, condition.level, terms, depth, condition.text)
    return Size(f"not {_within(condition, 3)}", 3, terms + 1, depth + 1)


def is_truth(value: object) -> bool:
    """Whether it can only be 0 or 1."""
    return isinstance(value, bool) or (isinstance(value, Size) and value.level in (3, 4))


def fold(symbol: str, values: Iterable[Int], start: Int) -> Int:
    return functools.reduce(functools.partial(combine, symbol), values, start)


def evaluate(size: Int, names: dict[str, Any]) -> int:
    return int(value_of(str(size), names))


def _as_size(value: Int) -> Size:
    return value if isinstance(value, Size) else Size(str(value), terms=1 + (value < 0))


def _within(size: Size, level: int) -> str:
    return size.text if size.level >= level else f"({size})"
