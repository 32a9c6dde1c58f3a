"""The values of a signature's dimensions and axes, inside the kernel."""

from .._core.axes import OPERATIONS, Arithmetic, Axis, Batch, Dim
from .._core.errors import CompileError
from .builder import builder
from .operators import binary
from .promotion import as_index
from .values import Tile


def size_of(axis: Axis | Batch | int) -> Tile | int:
    """An int if it is fixed at compile time, and otherwise an i32 scalar."""
    if isinstance(axis, Batch):
        return size_of(axis._dim)
    if isinstance(axis, Dim):
        value = builder().named_values.get(axis.name)
        if value is None:
            return builder().dimension(axis.name)
        return int(value) if isinstance(value, int) else as_index(value, axis.name)
    if not isinstance(axis, Arithmetic):
        assert isinstance(axis, int)
        return axis
    left, right = size_of(axis._left), size_of(axis._right)
    if isinstance(left, Tile) or isinstance(right, Tile):
        return binary(axis._symbol, left, right)
    try:
        return OPERATIONS[axis._symbol](left, right)
    except ZeroDivisionError:
        raise CompileError(f"{axis} divides by zero") from None
