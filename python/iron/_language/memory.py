"""Moving tiles to and from tensors."""

import math
from collections.abc import Sequence

from .._errors import CompileError
from .builder import builder
from .promotion import as_index, as_operand, convert, fits
from .shapes import ShapeLike, as_sequence, as_shape
from .values import Operand, Tensor, Tile, describe

type Offsets = Tile | int | Sequence[Tile | int]


def load(tensor: Tensor, offsets: Offsets, shape: ShapeLike, pad: Operand = 0) -> Tile:
    """Reads the tile that starts at `offsets`. Elements outside the tensor read as `pad`."""
    starts, sizes = _starts("load", tensor, offsets), as_shape(shape)
    if tensor._role == "out":
        raise CompileError(
            f"cannot load from {tensor._name}, which is declared iron.Out",
            "declare it iron.InOut to read it too",
        )
    if len(sizes) != tensor.ndim:
        raise CompileError(
            f"{_rank(tensor)}, but the tile's shape is {sizes}", "give one size for each axis"
        )
    pad = as_operand(pad)
    # The default is +0.0, which -0.0 equals but is not.
    is_default = not isinstance(pad, Tile) and pad == 0 and math.copysign(1, pad) > 0
    if isinstance(pad, Tile) and pad.shape:
        raise CompileError(f"pad must be one value, not {describe(pad)}")
    padding = None if is_default else _as_elements(pad, tensor, "pad")
    return builder().load(tensor, starts, sizes, padding)


def store(tensor: Tensor, offsets: Offsets, tile: Operand) -> None:
    """Writes a tile, or one element, at `offsets`. Elements outside the tensor are dropped."""
    starts = _starts("store", tensor, offsets)
    if tensor._role == "in":
        raise CompileError(
            f"cannot store to {tensor._name}, which is declared iron.In",
            "declare it iron.Out, or iron.InOut to read it too",
        )
    value = _as_elements(as_operand(tile), tensor, "the value to store")
    if value.ndim not in (0, tensor.ndim):
        raise CompileError(
            f"{_rank(tensor)}, but the value to store is {describe(value)}",
            "a tile needs the tensor's rank; indexing with None adds an axis",
        )
    builder().store(tensor, starts, value)


def _starts(function: str, tensor: object, offsets: object) -> list[Tile]:
    if not isinstance(tensor, Tensor):
        raise CompileError(
            f"iron.{function} takes a tensor parameter first, not {describe(tensor)}"
        )
    items = as_sequence(offsets)
    if len(items) != tensor.ndim:
        raise CompileError(
            f"{_rank(tensor)}, but the number of offsets is {len(items)}",
            "give the place of the tile's first element on each axis",
        )
    return [as_index(item, "an offset") for item in items]


def _as_elements(value: Operand, tensor: Tensor, role: str) -> Tile:
    """Nothing is converted on its way to memory, so that every rounding is the author's own."""
    problem = f"{tensor._name} holds {tensor.dtype.name}, but {role} is {describe(value)}"
    if isinstance(value, Tile):
        if value.dtype is not tensor.dtype:
            raise CompileError(problem, f"convert it with .astype({tensor._name}.dtype)")
    elif not fits(value, tensor.dtype):
        raise CompileError(problem)
    return convert(value, tensor.dtype)


def _rank(tensor: Tensor) -> str:
    return f"{tensor._name} has {tensor.ndim} {'axis' if tensor.ndim == 1 else 'axes'}"
