"""Reading quantised tensors. _core/planes.py has their layout."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping, Sequence

from .._core.dtypes import DType, f16, f32, u32
from .._core.errors import CompileError
from .._core.formats import Format
from .._core.function import run_directly
from .._core.planes import BYTES, WORD_BITS, RunPlane, Slice, holds_codes
from .builder import builder
from .captured.reads import current_guards
from .maths import where
from .parts import LooseParts, Parts, SmallParts
from .promotion import as_tile
from .shapes import arange, broadcast_to, common_shape, unify, zeros
from .values import Shape, Tensor, Tile, describe
from .views import _strides, _view

LONGEST_GROUP = 32
"""What one thread can hold of a row, so that a group's sum needs nothing from others."""
SHORTEST_RUN = 8
"""The fewest weights of a row that are worth a thread's decoding."""


def slices_of(tensor: Tensor) -> Iterator[tuple[Slice, Tensor]]:
    """Each slice of each plane, with the view of its words."""
    *rows, length = tensor.shape
    words, strides = dataclasses.replace(tensor, dtype=u32), [*_strides(tensor)[:-1], 1]
    start = 0
    for each in format_of(tensor)._slices:
        count = each.words(length)
        yield each, _view(words, start, [*rows, count], strides, tensor._exists)
        start = start + count


def planes_of(tensor: Tensor) -> dict[str, Tensor]:
    return {each.name: words for each, words in slices_of(tensor)}


def load_decoded(
    tensor: Tensor, starts: Sequence[Tile], shape: Shape, pad: Tile | None, dtype: DType
) -> Tile:
    def by_words() -> Tile:
        parts, inside = _load_groups(tensor, starts, shape)
        return weights_of(parts, inside, pad, dtype).reshape(shape)

    def by_elements() -> Tile:
        return gather_decoded(tensor, _indices(starts, shape), pad, dtype)

    if not _is_power_of_two(shape[-1]):
        return by_elements()
    # The compiler settles this wherever it can tell what divides the offset.
    return builder().either(starts[-1] & shape[-1] - 1 == 0, by_words, by_elements)


def gather_rows(
    tensor: Tensor, rows: Sequence[Tile], first: Tile | int, width: int, dtype: DType
) -> Tile:
    """`rows` are columns of indices. `width` is a power of two that divides `first`."""
    shape = (*common_shape(*rows)[:-1], width)
    parts, inside = _load_groups(tensor, [*rows, as_tile(first)], shape)
    return weights_of(parts, inside, None, dtype).reshape(shape)


def gather_decoded(tensor: Tensor, indices: Sequence[Tile], pad: Tile | None, dtype: DType) -> Tile:
    return weights_of(*_gather_parts(tensor, indices), pad, dtype)


def _gather_parts(tensor: Tensor, indices: Sequence[Tile]) -> tuple[Parts, Tile]:
    """Also gives which indices are inside the tensor."""
    fields = gather_fields(tensor, indices)
    parts = _decoded(tensor, fields, lambda plane, runs: byte_at(plane, runs, indices[-1]))
    return parts, _is_inside(tensor, indices)


def gather_fields(tensor: Tensor, indices: Sequence[Tile]) -> dict[str, Tile]:
    """Each plane's, for the weights there."""
    *rows, column = indices

    def read(each: Slice, words: Tensor) -> Tile:
        field = column >> _log2(each.per) if each.per else column * 0
        places = [*rows, field >> _log2(each.fields_a_word)]
        shape = common_shape(*places)
        places = [broadcast_to(place, shape) for place in places]
        word = (
            builder().gather(words, places, None)
            if shape
            else builder().load(words, places, (), None)
        )
        return _field_of(each, word, field & each.fields_a_word - 1)

    return _joined(tensor, read)


def byte_at(plane: RunPlane, fields: Tile, column: Tile) -> Tile:
    """That of the weight in `column`, from its run's field."""
    return _field_of(BYTES, plane.expand(fields, (column & plane.per - 1) >> 2), column & 3)


def load_groups(
    tensor: Tensor, starts: Sequence[Tile], shape: Shape
) -> tuple[Tile, Tile, Tile | None]:
    """Codes, scales and offsets in f32."""
    if not _is_power_of_two(shape[-1]):
        raise CompileError(f"the tile's last size must be a power of two, not {shape[-1]}")
    aligned = _in_f32(*_load_groups(tensor, [*starts[:-1], starts[-1] & -shape[-1]], shape))
    # The compiler settles this wherever it can tell what divides the offset.
    is_aligned, group = starts[-1] & shape[-1] - 1 == 0, aligned[0].shape[-1]

    def part(index: int, tile: Tile) -> Tile:
        def by_elements() -> Tile:
            return _gather_groups(tensor, starts, shape, group)[index].reshape(tile.shape)

        return builder().either(is_aligned, lambda: tile, by_elements)

    codes, scale, offset = aligned
    return part(0, codes), part(1, scale), None if offset is None else part(2, offset)


def _gather_groups(
    tensor: Tensor, starts: Sequence[Tile], shape: Shape, group: int
) -> tuple[Tile, Tile, Tile]:
    """Groups that straddle the format's own share no scale, so their codes are whole weights."""
    is_whole = starts[-1] & group - 1 == 0
    parts, inside = _gather_parts(tensor, _indices(starts, shape))
    codes = where(is_whole, parts.codes.astype(f32), weights_of(parts, inside, None, f32))
    *rows, first = _indices(starts, (*shape[:-1], shape[-1] // group), step=group)
    parts, inside = _gather_parts(tensor, [*rows, first])
    _, scale, offset = _in_f32(parts, inside)
    touches = inside | _is_inside(tensor, [*rows, first + (group - 1)])
    scale = where(is_whole, scale, touches.astype(f32))
    return codes, scale, where(is_whole & inside, 0.0 if offset is None else offset, 0.0)


def _in_f32(parts: Parts, inside: Tile) -> tuple[Tile, Tile, Tile | None]:
    def per_group(value: Tile) -> Tile:
        value = value.astype(f32)
        return where(inside, value if parts.factor is None else value * parts.factor, 0)

    offset = None if parts.offset is None else per_group(parts.offset)
    return parts.codes.astype(f32), per_group(parts.scale), offset


def load_shared(
    tensor: Tensor, starts: Sequence[Tile], shape: Shape
) -> tuple[Tile, Tile, Tile | None]:
    """What each group's field of 0 means as a code, its scale and its offset, in f32."""
    fields = load_planes(tensor, starts, shape) | {"codes": zeros((), u32)}
    return _in_f32(parts_of(format_of(tensor), fields), _groups_inside(tensor, starts, shape))


def group_of(format: Format, width: int) -> int:
    """How many weights of a tile's row share a scale."""
    shared = (plane.per for plane in format.planes.values() if plane.per and not holds_codes(plane))
    return math.gcd(width, LONGEST_GROUP, format.block, *shared)


def load_planes(tensor: Tensor, starts: Sequence[Tile], shape: Shape) -> dict[str, Tile]:
    *lead, width = shape
    format = format_of(tensor)
    group = group_of(format, width)
    groups = width // group

    def read(each: Slice, words: Tensor) -> Tile:
        fields = _load_fields(each, words, starts, shape)
        count = fields.shape[-1]
        if each.per == 1:
            return fields.reshape(*lead, groups, group)
        if isinstance(format.planes[each.plane], RunPlane):
            return fields[..., None]
        if count > 1:
            fields = broadcast_to(fields[..., None], (*lead, count, groups // count))
        return fields.reshape(*lead, -1, 1)

    return _joined(tensor, read)


def _groups_inside(tensor: Tensor, starts: Sequence[Tile], shape: Shape) -> Tile:
    group = group_of(format_of(tensor), shape[-1])
    indices = _indices(starts, (*shape[:-1], shape[-1] // group), step=group)
    return _is_inside(tensor, [index[..., None] for index in indices])


def _load_groups(tensor: Tensor, starts: Sequence[Tile], shape: Shape) -> tuple[Parts, Tile]:
    """The last axis is split in groups. Also gives which groups are inside the tensor."""
    *lead, width = shape
    format = format_of(tensor)
    group = group_of(format, width)
    groups = width // group

    def expand(plane: RunPlane, fields: Tile) -> Tile:
        if width < plane.per:
            codes = byte_at(plane, fields, starts[-1] + arange(width))
        else:  # A codebook is read once for a run.
            words = plane.expand(fields, arange(plane.per // 4))
            codes = _field_of(BYTES, words[..., None], arange(4))
        return codes.reshape(*lead, groups, group)

    inside = _groups_inside(tensor, starts, shape)
    parts = _decoded(tensor, load_planes(tensor, starts, shape), expand)
    for role, value in zip(Parts._fields[1:], parts[1:], strict=True):
        if value is not None and value.shape[-1:] > (1,):
            raise CompileError(
                f"the decode function of {format.name} gave {role}s that differ within a group",
                "work it out from planes whose per is not 1, or apply it to the codes",
            )
    return parts, inside


def _load_fields(each: Slice, words: Tensor, starts: Sequence[Tile], shape: Shape) -> Tile:
    """Those that a tile has, which starts at a multiple of its width."""
    *lead, width = shape
    count = max(width // each.per, 1) if each.per else 1
    first = starts[-1] >> _log2(each.per) if each.per else as_tile(0)
    places = [*starts[:-1], first >> _log2(each.fields_a_word)]
    held = min(count, each.fields_a_word)
    size = (*lead, count // held)
    if places[0].shape:
        indices = [broadcast_to(index, size) for index in _indices(places, size)]
        loaded = builder().gather(words, indices, None)
    else:
        loaded = builder().load(words, places, size, None)
    if held < each.fields_a_word:
        loaded = shifted(loaded, each.position(first & each.fields_a_word - 1))
    if held == 1:
        return _masked(each, loaded)
    if held > SHORTEST_RUN:
        # A thread that holds only one run of a word then cuts its fields out at known places.
        loaded = shifted(
            loaded[..., None], each.position(arange(held // SHORTEST_RUN) * SHORTEST_RUN)
        )
    return _field_of(each, loaded[..., None], arange(min(held, SHORTEST_RUN))).reshape(*lead, count)


def _field_of(each: Slice, word: Tile, field: Tile) -> Tile:
    return word if each.bits == WORD_BITS else _masked(each, shifted(word, each.position(field)))


def _masked(each: Slice, word: Tile) -> Tile:
    return word if each.bits == WORD_BITS else word & (1 << each.bits) - 1


def shifted(word: Tile, count: Tile, way: str = "right") -> Tile:
    """Without the operator's test for a count that is too large."""
    return builder().elementwise(f"{way}_shift", *unify(u32, word, count.astype(u32)))


def _joined(tensor: Tensor, read: Callable[[Slice, Tensor], Tile]) -> dict[str, Tile]:
    fields: dict[str, Tile] = {}
    for each, words in slices_of(tensor):
        bits = read(each, words)
        fields[each.plane] = fields[each.plane] | bits << each.first_bit if each.first_bit else bits
    return fields


def _decoded(
    tensor: Tensor, fields: dict[str, Tile], expand: Callable[[RunPlane, Tile], Tile]
) -> Parts:
    format = format_of(tensor)
    for name, plane in format.planes.items():
        if isinstance(plane, RunPlane):
            fields[name] = expand(plane, fields[name])
    return parts_of(format, fields)


def parts_of(format: Format, fields: Mapping[str, Tile]) -> Parts:
    current_guards().watch(format.decode)
    parts = run_directly(format.decode, **fields)
    if not (
        isinstance(parts, tuple)
        and 2 <= len(parts) <= len(Parts._fields)
        and all(isinstance(p, Tile) or (p is None and i >= 2) for i, p in enumerate(parts))
    ):
        raise CompileError(
            f"the decode function of {format.name} returned {describe(parts)}",
            "return tiles: codes, scale, and if there are any, offset and factor",
        )
    return parts if isinstance(parts, Parts) else Parts(*parts)


def weights_of(parts: Parts, inside: Tile, pad: Tile | None, dtype: DType) -> Tile:
    codes, scale, offset, factor = parts
    if isinstance(parts, LooseParts):
        codes = parts.exact_codes
    # One product of exact halves is rounded just as the f32 one would be, and two go at once.
    in_halves = dtype is f16 and scale.dtype is f16 and offset is None and factor is None
    are_halves = codes.dtype is f16 or codes.dtype.bits <= 8 or isinstance(parts, SmallParts)
    working = f16 if in_halves and are_halves else f32
    codes, scale = codes.astype(working), where(inside, scale, 0).astype(working)
    # Whether a driver fuses the sum shows only in the last bit of an f32.
    is_exact = offset is not None and dtype is f32
    weights = builder().unfused_product(*unify(f32, codes, scale)) if is_exact else codes * scale
    if offset is not None:
        weights = weights + where(inside, offset, 0).astype(f32)
    if factor is not None:
        weights = weights * where(inside, factor, 0).astype(f32)
    return weights.astype(dtype) if pad is None else where(inside, weights.astype(dtype), pad)


def _indices(starts: Sequence[Tile], shape: Shape, step: int = 1) -> list[Tile]:
    """One for each axis, to broadcast against the others. `step` is along the last."""
    if starts[0].shape:  # Gathered rows.
        return [*starts[:-1], starts[-1] + arange(shape[-1]) * step]
    indices = []
    for axis, (start, size) in enumerate(zip(starts, shape, strict=True)):
        after = len(shape) - 1 - axis
        line = start + arange(size) * (1 if after else step)
        indices.append(line[(slice(None), *[None] * after)])
    return indices


def _is_inside(tensor: Tensor, indices: Sequence[Tile]) -> Tile:
    inside = as_tile(tensor._exists)
    for index, size in zip(indices, tensor.shape, strict=True):
        inside = inside & (index.astype(u32) < as_tile(size).astype(u32))
    return inside


def format_of(tensor: Tensor) -> Format:
    if not isinstance(tensor.dtype, Format):
        raise CompileError(f"{describe(tensor)} holds {tensor.dtype.name}, which is not quantised")
    return tensor.dtype


def _is_power_of_two(size: int) -> bool:
    return size.bit_count() == 1


def _log2(power: int) -> int:
    return power.bit_length() - 1
