"""The axes of a kernel's tensors: dimensions, and expressions over them."""

import keyword
import operator
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .errors import CompileError, shown
from .source import blames_caller

MAX_INDEX = 2**31 - 1
MAX_COMBINATIONS = 1024
_MAX_TERMS = 50

AXIS_FUNCTIONS = {"iron.cdiv": "cdiv", "iron.minimum": "min", "iron.maximum": "max"}
_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "//": 2, "%": 2}
_DIVISIONS = ("//", "%", "iron.cdiv")
OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "iron.cdiv": lambda a, b: -(-a // b),
    "iron.minimum": min,
    "iron.maximum": max,
}
_CALL = re.compile(rf"\b({'|'.join(AXIS_FUNCTIONS.values())})\(")
_FUNCTIONS = {name: OPERATIONS[symbol] for symbol, name in AXIS_FUNCTIONS.items()}


def _operators(symbol: str) -> tuple[Callable[["Axis", object], "Axis"], ...]:
    return (
        blames_caller(lambda self, other: combine(symbol, self, other)),
        blames_caller(lambda self, other: combine(symbol, other, self)),
    )


class Axis:
    """A size that depends on the call. `str` spells it as a manifest does."""

    __array_ufunc__ = None

    def _dims(self) -> Iterator["Dim"]:
        raise NotImplementedError

    __add__, __radd__ = _operators("+")
    __sub__, __rsub__ = _operators("-")
    __mul__, __rmul__ = _operators("*")
    __truediv__, __rtruediv__ = _operators("/")
    __floordiv__, __rfloordiv__ = _operators("//")
    __mod__, __rmod__ = _operators("%")

    def __neg__(self) -> "Axis":
        return combine("-", 0, self)


@dataclass(frozen=True)
class Dim(Axis):
    """A size that each call gives. Dimensions of one name are the same."""

    name: str
    values: tuple[int, ...] = ()
    """If there are any, it is one of these, and is fixed at compile time."""

    def _dims(self) -> Iterator["Dim"]:
        yield self

    def __repr__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Arithmetic(Axis):
    _symbol: str
    """As the language's `binary` takes it."""
    _left: Axis | int
    _right: Axis | int
    _terms: int

    def _dims(self) -> Iterator[Dim]:
        for operand in (self._left, self._right):
            if isinstance(operand, Axis):
                yield from operand._dims()

    def __repr__(self) -> str:
        if self._symbol in AXIS_FUNCTIONS:
            return f"{AXIS_FUNCTIONS[self._symbol]}({self._left}, {self._right})"
        level = _PRECEDENCE[self._symbol]
        return f"{_operand(self._left, level)} {self._symbol} {_operand(self._right, level + 1)}"


@dataclass(frozen=True)
class Batch:
    """Any number of leading axes, which the kernel sees as one."""

    _dim: Dim

    def __repr__(self) -> str:
        return f"batch({self._dim})"


def _operand(axis: Axis | int, level: int) -> str:
    is_looser = isinstance(axis, Arithmetic) and _PRECEDENCE.get(axis._symbol, level) < level
    return f"({axis})" if is_looser else str(axis)


def combine(symbol: str, left: object, right: object) -> Axis:
    if symbol not in _PRECEDENCE and symbol not in AXIS_FUNCTIONS:
        raise CompileError(
            f"an axis cannot use {symbol}", "it may use + - * // %, iron.cdiv, minimum and maximum"
        )
    first, second = _checked_term(left), _checked_term(right)
    if second == 0 and symbol in _DIVISIONS:
        raise CompileError("division by zero")
    terms = sum(part._terms if isinstance(part, Arithmetic) else 1 for part in (first, second))
    if terms > _MAX_TERMS:
        raise CompileError(f"an axis has at most {_MAX_TERMS} terms")
    return Arithmetic(symbol, first, second, terms)


def may_divide_by_zero(axis: object) -> bool:
    if not isinstance(axis, Arithmetic):
        return False
    divides = axis._symbol in _DIVISIONS and isinstance(axis._right, Axis)
    return divides or may_divide_by_zero(axis._left) or may_divide_by_zero(axis._right)


def size_of(axis: Axis | Batch | int, sizes: Mapping[str, int]) -> int:
    """The value of an axis, given those of its dimensions."""
    if isinstance(axis, Arithmetic):
        return OPERATIONS[axis._symbol](size_of(axis._left, sizes), size_of(axis._right, sizes))
    return axis if isinstance(axis, int) else sizes[str(axis)]


def value_of(expression: str, names: Mapping[str, object]) -> Any:
    """Works out a manifest's expression, which is in Python's syntax, over checked identifiers."""
    # A parameter may be named max, and must not hide the function.
    text = _CALL.sub(r"__builtins__['\1'](", expression)
    return eval(text, {"__builtins__": dict(_FUNCTIONS)}, names)


def _checked_term(term: object) -> Axis | int:
    if isinstance(term, Axis):
        return term
    if isinstance(term, int | np.integer) and abs(int(term)) <= MAX_INDEX:
        return int(term)
    raise CompileError(f"an axis is made of dimensions and 32-bit integers, not {shown(term)}")


@blames_caller
def dims(names: str, /) -> tuple[Dim, ...]:
    """Makes a tuple of dimensions: `M, N = iron.dims("M N")`."""
    if not isinstance(names, str) or not (split := names.replace(",", " ").split()):
        raise CompileError(f'iron.dims takes names in one string, such as "M N", not {names!r}')
    return tuple(Dim(checked_name(name, "a dimension")) for name in split)


@blames_caller
def dim(name: str, /, values: tuple[int, ...] | list[int] | range | None = None) -> Dim:
    """Makes one dimension. With `values` it is fixed at compile time, so it can size a tile."""
    name = checked_name(name, "a dimension")
    if values is None:
        return Dim(name)
    if not isinstance(values, tuple | list | range) or not 0 < len(values) <= MAX_COMBINATIONS:
        raise CompileError(
            f"values lists 1 to {MAX_COMBINATIONS} sizes, as in (64, 128), not {shown(values)}"
        )
    return Dim(name, tuple(dict.fromkeys(checked_size(value, "a value") for value in values)))


@blames_caller
def batch(dim: Dim, /) -> Batch:
    """A first axis that takes any number of leading axes: `iron.In[T, iron.batch(M), K]`."""
    if not isinstance(dim, Dim) or dim.values:
        raise CompileError(f"iron.batch takes one dimension that lists no values, not {dim!r}")
    return Batch(dim)


def checked_size(size: object, role: str) -> int:
    if isinstance(size, int | np.integer) and not isinstance(size, bool) and 0 <= size <= MAX_INDEX:
        return int(size)
    raise CompileError(f"{role} must be a size from 0 to {MAX_INDEX}, not {shown(size)}")


def checked_name(name: object, role: str) -> str:
    if not isinstance(name, str) or not name.isidentifier() or keyword.iskeyword(name):
        raise CompileError(f"{name!r} cannot name {role}", "use a Python identifier")
    return unicodedata.normalize("NFKC", name)  # As Python does to the names of parameters.
