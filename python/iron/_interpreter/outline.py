"""What a trace of a kernel tells the interpreter, for one call."""

import ast
import functools
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from .._core.dtypes import DType
from .._core.errors import CompileError
from .._ir.builder import IRBuilder
from .._ir.observer import Observer
from .._language.values import Number, Tensor, Tile
from .rewrite import is_debugging

type Type = DType | tuple[Type, ...] | None
"""A scalar's dtype. None is for anything else, which Python and the compiler see alike."""


@dataclass
class Types:
    """Those of the expressions in one call of a function, or one iteration of an unrolled loop."""

    of: dict[ast.AST, Type] = field(default_factory=dict)
    inner: dict[tuple[ast.AST, int], "Types"] = field(default_factory=dict)


class Outline(Observer):
    host: "_HostBuilder"

    def __init__(self, values: Mapping[str, Any], strides: Mapping[str, Sequence[int]]) -> None:
        """`values` are the call's dimensions and scalars."""
        self.values = values
        self.strides = strides
        self.types = Types()
        self.arguments: Mapping[str, object] = {}
        self.grid: tuple[int, ...] = (1,)
        self.aliases: list[set[str]] = []
        self.refusals: list[str] = []
        """Why the call cannot run. They wait for the end of the trace, whose errors come first."""

    def builder_type(self) -> Callable[..., IRBuilder]:
        return functools.partial(_HostBuilder, self)

    def start(self, arguments: Mapping[str, object]) -> None:
        self.arguments = dict(arguments)

    def saw_scalar(self, name: str, scalar: Tile) -> None:
        if scalar.dtype.kind != "float":
            self.host.remember(scalar, self.values[name])

    def hides(self, statement: ast.stmt) -> bool:
        return is_debugging(statement)

    def saw(self, node: ast.expr, value: object) -> None:
        self.types.of[node] = _type_of(value)

    @contextmanager
    def within(self, node: ast.AST, iteration: int = 0) -> Iterator[None]:
        outer = self.types
        self.types = outer.inner[node, iteration] = Types()
        yield
        self.types = outer


def _type_of(value: object) -> Type:
    if type(value) is tuple:
        types = tuple(map(_type_of, value))
        return types if any(types) else None
    return value.dtype if isinstance(value, Tile) and not value.shape else None


type _Known = int | ZeroDivisionError | None

_HOST_FUNCTIONS: dict[str, Callable[..., int]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "floor_divide": operator.floordiv,
    "ceil_divide": lambda x, y: -(-x // y),
    "remainder": operator.mod,
    "negative": operator.neg,
    "absolute": abs,
    "minimum": min,
    "maximum": max,
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "left_shift": operator.lshift,
    "right_shift": operator.rshift,
    "invert": operator.invert,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
}


class _HostBuilder(IRBuilder):
    """Also works out, without overflow, the integers that the runtime would before a launch."""

    def __init__(self, outline: Outline, *arguments: Any, **options: Any) -> None:
        self.outline, outline.host = outline, self
        self._known: dict[int, tuple[object, _Known]] = {}
        self._yields: dict[int, tuple[object, Sequence[Tile]]] = {}
        """Both are by `id`, and hold the object so that no other takes its address."""
        super().__init__(*arguments, **options)

    def remember(self, tile: Tile, value: _Known) -> Tile:
        if not tile.shape and tile.dtype.kind != "float":
            is_flag = tile.dtype.kind == "bool" and isinstance(value, int)
            self._known[id(tile._handle)] = tile._handle, bool(value) if is_flag else value
        return tile

    def constant(self, value: Number, dtype: DType) -> Tile:
        return self.remember(
            super().constant(value, dtype), None if dtype.kind == "float" else int(value)
        )

    def dimension(self, name: str) -> Tile:
        return self.remember(super().dimension(name), self.outline.values[name])

    def stride(self, tensor: Tensor, axis: int) -> Tile:
        return self.remember(super().stride(tensor, axis), self.outline.strides[tensor._name][axis])

    def cast(self, tile: Tile, dtype: DType) -> Tile:
        return self.remember(super().cast(tile, dtype), self._value(tile))

    def elementwise(self, function: str, *operands: Tile) -> Tile:
        is_not = function == "invert" and operands[0].dtype.kind == "bool"
        value = self._apply(operator.not_ if is_not else _HOST_FUNCTIONS.get(function), operands)
        return self.remember(super().elementwise(function, *operands), value)

    def compare(self, function: str, left: Tile, right: Tile) -> Tile:
        value = self._apply(_HOST_FUNCTIONS[function], (left, right))
        return self.remember(super().compare(function, left, right), value)

    def select(self, condition: Tile, if_true: Tile, if_false: Tile) -> Tile:
        value = self._choose(condition, if_true, if_false)
        return self.remember(super().select(condition, if_true, if_false), value)

    def end_block(self, results: Sequence[Tile]) -> None:
        self._yields[id(self._block)] = self._block, results
        super().end_block(results)

    def branch(self, condition: Tile, arms: Sequence[Any], like: Sequence[Tile]) -> list[Tile]:
        results = super().branch(condition, arms, like)
        for result, *options in zip(results, *(self._yields[id(a)][1] for a in arms), strict=True):
            self.remember(result, self._choose(condition, *options))
        return results

    def grid(self, extents: Sequence[Tile]) -> None:
        super().grid(extents)
        self.outline.grid = tuple(self._needed(extent, "a grid's extent") for extent in extents)

    def require(self, condition: Tile, message: str) -> None:
        super().require(condition, message)
        if not self._needed(condition, "a requirement"):
            self.outline.refusals.append(message)

    def may_alias(self, first: Tensor, second: Tensor) -> None:
        super().may_alias(first, second)
        self.outline.aliases.append({first._name, second._name})

    def _value(self, tile: Tile) -> _Known:
        return self._known.get(id(tile._handle), (None, None))[1]

    def _apply(self, function: Callable[..., int] | None, operands: Sequence[Tile]) -> _Known:
        values = [self._value(operand) for operand in operands]
        if function is None or None in values:
            return None
        if failed := [value for value in values if not isinstance(value, int)]:
            return failed[0]
        try:
            return function(*values)
        except ZeroDivisionError as error:
            return error

    def _choose(self, condition: Tile, *options: Tile) -> _Known:
        holds, values = self._value(condition), [self._value(option) for option in options]
        if None in values:
            return None
        return values[0 if holds else 1] if isinstance(holds, int) else holds

    def _needed(self, tile: Tile, role: str) -> int:
        value = self._value(tile)
        if value is None:
            raise CompileError(
                f"{role} must be worked out before the launch, and this cannot be",
                "use only dimensions, integer scalars and constants",
            )
        if isinstance(value, ZeroDivisionError):
            self.outline.refusals.append(f"{role} divides by zero")
            return 1
        return value
