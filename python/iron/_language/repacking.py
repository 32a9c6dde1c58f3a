"""Running a format's repack function. _core/planes.py has the layout that it fills."""

from collections.abc import Mapping, Sequence

from .._core.dtypes import f32, u32
from .._core.errors import CompileError
from .._core.formats import Format
from .._core.function import run_directly
from .._core.planes import TOTAL, Slice
from .captured.reads import current_guards
from .maths import where
from .promotion import as_tile
from .quantised import parts_of, slices_of, weights_of
from .values import Tensor, Tile, describe

type Sources = Sequence[Tensor | Tile | None]
"""A format's sources, and then its settings."""


def all_slices(tensor: Tensor) -> tuple[tuple[Slice, Tensor], ...]:
    """As a tuple, over which a kernel's loop is unrolled."""
    return tuple(slices_of(tensor))


def packed_words(
    format: Format, each: Slice, sources: Sources, n: Tile, places: Tile, field: Tile, length: Tile
) -> Tile:
    """The slice's words at `places` of rows `n`, with only their `field`th field filled."""
    index = places * each.fields_a_word + field
    count = length // each.per + (length % each.per != 0) if each.per else 1
    bits = _fields(format, sources, n, index * (each.per or 0))[each.plane] >> each.first_bit
    position: Tile = each.position(field)
    return where(index < count, bits & (1 << each.bits) - 1, 0) << position


def source_weights(format: Format, sources: Sources, n: Tile, k: Tile) -> Tile:
    """What the sources decode to, in f32."""
    fields = _fields(format, sources, n, k) | {TOTAL: as_tile(0).astype(u32)}
    fields = {name: fields[name] & (1 << plane.bits) - 1 for name, plane in format.planes.items()}
    return weights_of(parts_of(format, fields), as_tile(True), None, f32)


def _fields(format: Format, sources: Sources, n: Tile, k: Tile) -> dict[str, Tile]:
    assert format.repack is not None
    current_guards().watch(format.repack)
    named = zip([*format.sources, *format.settings], sources, strict=True)
    fields = run_directly(format.repack, n, k, **dict(named))
    expected = [name for name in format.planes if name != TOTAL]
    if not isinstance(fields, Mapping) or fields.keys() != {*expected}:
        found = f"the keys {list(fields)}" if isinstance(fields, Mapping) else describe(fields)
        raise CompileError(
            f"the repack function of {format.name} returned {found}",
            f"return a dict with the keys {expected}",
        )
    for name, bits in fields.items():
        if not isinstance(bits, Tile) or bits.dtype.kind == "float":
            raise CompileError(
                f"the repack function of {format.name} gave {describe(bits)} for {name}",
                "give a tile of integers; .view(iron.u16) or .view(iron.u32) has a float's bits",
            )
    return {name: bits.astype(u32) for name, bits in fields.items()}
