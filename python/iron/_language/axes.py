"""The values of a signature's dimensions and axes, inside the kernel."""

import operator
from collections.abc import Callable

from .._axes import Arithmetic, Axis, Batch, Dim
from .._errors import CompileError
from .builder import builder
from .operators import binary
from .promotion import as_index
from .values import Tile

_ON_INTEGERS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "iron.cdiv": lambda x, y: -(-x // y),
    "iron.minimum": min,
    "iron.maximum": max,
}


def size_of(axis: Axis | Batch | int) -> Tile | int:
    """An int if it is fixed at compile time, and otherwise an i32 scalar."""
    if isinstance(axis, Batch):
        return size_of(axis.dim)
    if isinstance(axis, Dim):
        value = builder().named_values.get(axis.name)
        if value is None:
            return builder().dimension(axis.name)
        return int(value) if isinstance(value, int) else as_index(value, axis.name)
    if not isinstance(axis, Arithmetic):
        assert isinstance(axis, int)
        return axis
    left, right = size_of(axis.left), size_of(axis.right)
    if isinstance(left, Tile) or isinstance(right, Tile):
        return binary(axis.symbol, left, right)
    try:
        return _ON_INTEGERS[axis.symbol](left, right)
    except ZeroDivisionError:
        raise CompileError(f"{axis} divides by zero") from None
