"""Moving tiles and single elements to and from tensors."""

import dataclasses
import math
from collections.abc import Sequence

from .._core.annotations import checked_dtype
from .._core.dtypes import DType, f32
from .._core.errors import CompileError
from .._core.formats import Format
from .builder import builder
from .indexing import expanded_key
from .promotion import as_index, as_indices, as_operand, convert, fits
from .quantised import gather_decoded, load_decoded, load_groups
from .shapes import ShapeLike, as_sequence, as_shape, broadcast_to, common_shape
from .values import LocalArray, Operand, Shape, Tensor, Tile, describe
from .views import sliced

type Indices = Tile | int | Sequence[Tile | int]


def load(
    tensor: Tensor, offsets: Indices, shape: ShapeLike, pad: Operand = 0, dtype: DType | None = None
) -> Tile:
    """Reads the tile that starts at `offsets`. Elements outside the tensor read as `pad`.

    The tile is converted to `dtype`. A quantised tensor is decoded, by default to f32.
    """
    starts, sizes = _window("load", tensor, offsets, shape)
    if isinstance(tensor.dtype, Format):
        decoded = _decoded(tensor, dtype)
        return load_decoded(tensor, starts, sizes, _padding(pad, decoded), decoded.dtype)
    tile = builder().load(tensor, starts, sizes, _padding(pad, tensor))
    return tile if dtype is None else tile.astype(dtype)


def load_parts(
    tensor: Tensor, offsets: Indices, shape: ShapeLike
) -> tuple[Tile, Tile, Tile | None]:
    """Reads a tile of a quantised tensor as f32 codes, scales, and offsets if it has any.

    The last axis is split into groups that share a scale: codes are `[..., groups, group]`, and the
    others `[..., groups, 1]`. The tile's width is a power of two. If `group` does not divide the
    last offset, codes are whole weights and scales 1. Outside the tensor, scales and offsets are 0.
    """
    return load_groups(tensor, *_window("quant.load_parts", tensor, offsets, shape))


def store(tensor: Tensor, offsets: Indices, tile: Operand) -> None:
    """Writes a tile, or one element, at `offsets`. Elements outside the tensor are dropped."""
    starts = _starts("store", tensor, offsets)
    _check_writable(tensor)
    value = as_elements(tile, tensor, "the value to store")
    if value.ndim not in (0, tensor.ndim):
        raise CompileError(
            f"{_rank(tensor)}, but the value to store is {describe(value)}",
            "a tile needs the tensor's rank; indexing with None adds an axis",
        )
    builder().store(tensor, starts, value)


def gather(tensor: Tensor, indices: Indices, pad: Operand = 0, dtype: DType | None = None) -> Tile:
    """Reads the elements that `indices` name, one an axis. Outside the tensor is `pad`."""
    _check_tensor("gather", tensor)
    _check_readable(tensor)
    places = broadcast_indices(tensor, indices)
    if isinstance(tensor.dtype, Format):
        decoded = _decoded(tensor, dtype)
        return gather_decoded(tensor, places, _padding(pad, decoded), decoded.dtype)
    if places and places[0].shape:
        tile = builder().gather(tensor, places, _padding(pad, tensor))
    else:
        tile = builder().load(tensor, places, (), _padding(pad, tensor))
    return tile if dtype is None else tile.astype(dtype)


def scatter(tensor: Tensor, indices: Indices, tile: Operand) -> None:
    """Writes to the elements that `indices` name, which must all differ. Outside is dropped."""
    _check_tensor("scatter", tensor)
    _check_writable(tensor)
    places = broadcast_indices(tensor, indices)
    value = as_elements(tile, tensor, "the value to store")
    shape = places[0].shape if places else ()
    if common_shape(*places[:1], value) != shape:
        found = f"they are {describe(places[0], dtype=False)}" if shape else "they name one element"
        raise CompileError(
            f"the value to store is {describe(value)}, which is more than its indices: {found}",
            f"to write a tile at offsets, use iron.store({tensor._name}, offsets, tile)",
        )
    if shape:
        builder().scatter(tensor, places, broadcast_to(value, shape))
    else:
        builder().store(tensor, places, value)


def read_subscript(tensor: Tensor, key: object) -> Tile | Tensor:
    """`tensor[key]`: elements if every axis has an index, and otherwise a view."""
    items = expanded_key(key, tensor)
    if _names_elements(tensor, items):
        return gather(tensor, items)  # type: ignore[arg-type]
    return sliced(tensor, key)


def write_subscript(tensor: Tensor, key: object, value: object) -> None:
    items = expanded_key(key, tensor)
    if not _names_elements(tensor, items):
        raise CompileError(
            f"cannot assign to a slice of {describe(tensor)}",
            f"index every axis, or write a tile to it: iron.store({tensor._name}, offsets, tile)",
        )
    scatter(tensor, items, value)  # type: ignore[arg-type]


def broadcast_indices(target: Tensor | LocalArray, indices: object) -> list[Tile]:
    items = as_sequence(indices)
    if len(items) != target.ndim:
        raise CompileError(
            f"{_rank(target)}, but the number of indices is {len(items)}",
            "give one index for each axis",
        )
    places = [as_indices(as_operand(item), "an index") for item in items]
    shape = common_shape(*places)
    return [broadcast_to(place, shape) for place in places]


def as_elements(value: object, target: Tensor | LocalArray, role: str) -> Tile:
    """Nothing is converted on its way to memory, so that every rounding is the author's own."""
    operand = as_operand(value)
    problem = f"{_name(target)} holds {target.dtype.name}, but {role} is {describe(operand)}"
    if isinstance(operand, Tile):
        if operand.dtype is not target.dtype:
            dtype = f"{target._name}.dtype" if isinstance(target, Tensor) else target.dtype
            raise CompileError(problem, f"convert it with .astype({dtype})")
    elif not fits(operand, target.dtype):
        raise CompileError(problem)
    return convert(operand, target.dtype)


def _names_elements(tensor: Tensor, items: Sequence[object]) -> bool:
    is_view = any(item is None or isinstance(item, slice) for item in items)
    if is_view and any(isinstance(item, Tile) and item.shape for item in items):
        raise CompileError(
            f"if a tile indexes {describe(tensor)}, every axis needs an index",
            f"for whole rows, write {tensor._name}[rows[:, None], iron.arange(length)]",
        )
    return not is_view


def _window(
    function: str, tensor: Tensor, offsets: object, shape: ShapeLike
) -> tuple[list[Tile], Shape]:
    starts, sizes = _starts(function, tensor, offsets), as_shape(shape)
    _check_readable(tensor)
    if len(sizes) != tensor.ndim:
        raise CompileError(
            f"{_rank(tensor)}, but the tile's shape is {sizes}", "give one size for each axis"
        )
    return starts, sizes


def _decoded(tensor: Tensor, dtype: DType | None) -> Tensor:
    """A quantised tensor, as its reader sees it."""
    dtype = f32 if dtype is None else checked_dtype(dtype)
    if dtype.kind != "float":
        raise CompileError(f"{tensor.dtype.name} decodes to a float dtype, not to {dtype.name}")
    return dataclasses.replace(tensor, dtype=dtype)


def _starts(function: str, tensor: Tensor, offsets: object) -> list[Tile]:
    _check_tensor(function, tensor)
    items = as_sequence(offsets)
    if len(items) != tensor.ndim:
        raise CompileError(
            f"{_rank(tensor)}, but the number of offsets is {len(items)}",
            "give the place of the tile's first element on each axis",
        )
    return [as_index(item, "an offset") for item in items]


def _padding(pad: object, tensor: Tensor) -> Tile | None:
    pad = as_operand(pad)
    if isinstance(pad, Tile) and pad.shape:
        raise CompileError(f"pad must be one value, not {describe(pad)}")
    # The default is +0.0, which -0.0 equals but is not.
    is_default = not isinstance(pad, Tile) and pad == 0 and math.copysign(1, pad) > 0
    return None if is_default else as_elements(pad, tensor, "pad")


def _check_tensor(function: str, tensor: object) -> None:
    if not isinstance(tensor, Tensor):
        notes = ["index it instead, as in a[i]"] if isinstance(tensor, LocalArray) else []
        raise CompileError(
            f"iron.{function} takes a tensor parameter first, not {describe(tensor)}", *notes
        )


def _check_readable(tensor: Tensor) -> None:
    if tensor._role == "out":
        raise CompileError(
            f"cannot load from {tensor._name}, which is declared iron.Out",
            "declare it iron.InOut to read it too",
        )


def _check_writable(tensor: Tensor) -> None:
    if isinstance(tensor.dtype, Format):
        raise CompileError(
            f"cannot store to {tensor._name}, which is quantised", "store words to its .planes"
        )
    if tensor._role == "in":
        raise CompileError(
            f"cannot store to {tensor._name}, which is declared iron.In",
            "declare it iron.Out, or iron.InOut to read it too",
        )


def _name(target: Tensor | LocalArray) -> str:
    if isinstance(target, LocalArray):
        return f"this {target._space} array"
    return target._name if target._strides is None else f"this view of {target._name}"


def _rank(target: Tensor | LocalArray) -> str:
    return f"{_name(target)} has {target.ndim} {'axis' if target.ndim == 1 else 'axes'}"
