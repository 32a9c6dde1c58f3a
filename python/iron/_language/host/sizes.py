"""The integers of an op that only a call can give."""

import ast
import functools
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np

from ..._core.axes import AXIS_FUNCTIONS, OPERATIONS, Arithmetic, Batch, Dim
from ..._core.errors import CompileError, shown
from ..symbolic import Symbolic, settle

type Int = Size | int

ARITHMETIC = "an op computes on integers, with + - * // %, iron.cdiv, min, max and comparisons"
_MAX_TERMS = 1000
_MAX_DEPTH = 60
_OPPOSITES = {"<": ">=", ">=": "<", ">": "<=", "<=": ">", "==": "!=", "!=": "=="}
_FUNCTIONS: dict[str, Callable[..., int]] = {
    **{AXIS_FUNCTIONS.get(symbol, symbol): function for symbol, function in OPERATIONS.items()},
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "not": operator.not_,
}


@dataclass(frozen=True, slots=True)
class Size(Symbolic):
    """An operator and its operands. Those of one form are equal, so a path can know of them."""

    _symbol: str
    """Or else `name` or `stride`, whose operands say what they read of the call."""
    _operands: tuple[Any, ...]
    _terms: int = field(default=1, compare=False)
    _depth: int = field(default=1, compare=False)

    def _operate(self, symbol: str, operands: Sequence[Any]) -> object:
        match symbol, operands:
            case "is" | "is not", _:
                return NotImplemented
            case "in", [item, tuple() | list() as items]:
                return fold("or", (_equal(item, other) for other in items), 0)
            case "==", [tuple() as left, tuple() as right]:
                return _equal(left, right)
            case ("not in", [_, tuple() | list()]) | ("!=", [tuple(), tuple()]):
                return negated(as_int(self._operate("==" if symbol == "!=" else "in", operands)))
            case "neg", _:
                return combine("-", 0, self)
            case "~", _ if is_truth(self):
                return negated(self)
            case "&" | "|", _ if all(map(is_truth, operands)):
                return combine("and" if symbol == "&" else "or", *map(as_int, operands))
        if not any(operand is self for operand in operands):
            return NotImplemented
        if symbol not in _FUNCTIONS or any(isinstance(operand, float) for operand in operands):
            raise CompileError(f"an op cannot do this to {self}, which each call gives", ARITHMETIC)
        return combine(symbol, *map(as_int, operands))

    def _truth(self, builder: Any) -> Any:
        return builder.decide(truth(self))

    def _attribute(self, name: str) -> NoReturn:
        raise CompileError(f"in an op, {self} has no attribute {name}", ARITHMETIC)

    def __repr__(self) -> str:
        return ast.unparse(ast.parse(_bracketed(self)))

    def __bool__(self) -> NoReturn:
        raise CompileError(
            f"{self} is not known at compile time",
            "an op can compute with it, branch on it, and pass it to a kernel",
        )

    __index__ = __float__ = __bool__


@dataclass(frozen=True)
class FloatScalar(Symbolic):
    """A parameter that an op can only pass on."""

    _name: str

    def _operate(self, symbol: str, operands: Sequence[Any]) -> object:
        if symbol in ("is", "is not"):
            return NotImplemented
        raise CompileError(f"an op can only pass {self} on", ARITHMETIC)

    def _truth(self, builder: Any) -> NoReturn:
        raise CompileError(f"an op cannot branch on {self}", ARITHMETIC)

    def __repr__(self) -> str:
        return f"the float scalar {self._name}"


def as_int(value: object, role: str = "an operand") -> Int:
    if isinstance(value, Size):
        return value
    if isinstance(value, int | np.integer) and abs(int(value)) < 2**63:
        return int(value)
    settle(value)
    raise CompileError(f"{role} must be a 64-bit integer, not {shown(value)}")


def combine(symbol: str, left: Int, right: Int) -> Int:
    """Folds what an author may rely on being known at compile time, such as `M == M`."""
    match symbol, left, right:
        case "//" | "%" | "cdiv", _, 0:
            raise CompileError("division by zero")
        case "and" | "or", int(), _:
            return right if bool(left) == (symbol == "and") else left
        case _, int(), int():
            return int(_FUNCTIONS[symbol](left, right))
        case ("*", 0, _) | ("*", _, 0) | ("%", _, 1):
            return 0
        case ("+" | "-", _, 0) | ("*" | "//" | "cdiv", _, 1):
            return left
        case ("+", 0, _) | ("*", 1, _):
            return right
        case _ if symbol in _OPPOSITES and left == right:
            return int(_FUNCTIONS[symbol](0, 0))
    return _made(symbol, left, right)


def fold(symbol: str, values: Iterable[Int], start: Int) -> Int:
    return functools.reduce(functools.partial(combine, symbol), values, start)


def is_truth(value: object) -> bool:
    """Whether it can only be 0 or 1."""
    if not isinstance(value, Size):
        return isinstance(value, int) and value in (0, 1)
    if value._symbol in ("and", "or"):
        return all(map(is_truth, value._operands))
    return value._symbol in _OPPOSITES or value._symbol == "not"


def truth(value: Int) -> Int:
    """1 where it is not 0."""
    if isinstance(value, Size) and value._symbol in ("and", "or"):
        return combine(value._symbol, *map(truth, value._operands))
    return value if is_truth(value) else combine("!=", value, 0)


def negated(value: Int) -> Int:
    if not isinstance(holds := truth(value), Size):
        return not holds
    if holds._symbol in _OPPOSITES:
        return _made(_OPPOSITES[holds._symbol], *holds._operands)
    return as_int(holds._operands[0]) if holds._symbol == "not" else _made("not", holds)


def size_of(axis: object, names: Mapping[str, object]) -> Int:
    """What an axis is, given what the op's dimensions and integer parameters are."""
    if isinstance(axis, Batch):
        return size_of(axis._dim, names)
    if isinstance(axis, Arithmetic):
        symbol = AXIS_FUNCTIONS.get(axis._symbol, axis._symbol)
        return combine(symbol, size_of(axis._left, names), size_of(axis._right, names))
    if isinstance(axis, Dim) and axis.name not in names:
        raise CompileError(f"{axis} is not a whole axis of any tensor that this op is given")
    return as_int(names[axis.name] if isinstance(axis, Dim) else axis, "an axis")


def evaluate(size: Int, values: Mapping[str, Any], strides: Mapping[str, Sequence[int]]) -> int:
    """Its value in one call."""
    if not isinstance(size, Size):
        return size
    match size._symbol, size._operands:
        case "name", [name]:
            return int(values[name])
        case "stride", [name, axis]:
            return int(strides[name][axis])
    operands = (evaluate(operand, values, strides) for operand in size._operands)
    if size._symbol in ("and", "or"):
        first = next(operands)
        return next(operands) if bool(first) == (size._symbol == "and") else first
    if not -(2**63) <= (value := int(_FUNCTIONS[size._symbol](*operands))) < 2**63:
        raise OverflowError(f"{size} overflows 64 bits")
    return value


def _made(symbol: str, *operands: Int) -> Size:
    sizes = [operand for operand in operands if isinstance(operand, Size)]
    terms = 1 + len(operands) + sum(size._terms - 1 for size in sizes)
    depth = 1 + max(size._depth for size in sizes)
    if terms > _MAX_TERMS or depth > _MAX_DEPTH:
        raise CompileError(
            f"an expression in an op has at most {_MAX_TERMS} terms, {_MAX_DEPTH} deep",
            "a variable stands for its whole expression each time that it is used",
        )
    return Size(symbol, operands, terms, depth)


def _equal(left: object, right: object) -> Int:
    if isinstance(left, tuple) and isinstance(right, tuple):
        return len(left) == len(right) and fold("and", map(_equal, left, right), 1)
    if isinstance(left, Symbolic) or isinstance(right, Symbolic):
        return combine("==", as_int(left), as_int(right))
    return bool(left == right)


def _bracketed(size: Int) -> str:
    match size:
        case Size("name", [name]):
            return str(name)
        case Size("stride" | "cdiv" | "min" | "max" as function, operands):
            return f"{function}({', '.join(map(_bracketed, operands))})"
        case Size("not", [operand]):
            return f"(not {_bracketed(operand)})"
        case Size(symbol, [left, right]):
            return f"({_bracketed(left)} {symbol} {_bracketed(right)})"
    return str(size)
