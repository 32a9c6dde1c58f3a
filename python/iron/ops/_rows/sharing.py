"""How rows are shared among workgroups."""

from ... import _api as iron
from .._common import FLOATS, Tensor, Tile

NUMBER = iron.dtype_var("T", *FLOATS, iron.i32)

WIDTHS = (16, 128, 512, 2048, 4096, 8192)
"""Of the tiles that hold whole rows. A longer row is taken in chunks."""
CHUNK = 4096
_ELEMENTS = 2048


@iron.func
def width_for(length: int, widths: tuple[int, ...]) -> int:
    """The first width that holds a row, or else the last. Each is a path of the calling op."""
    for width in widths[:-1]:
        if length <= width:
            return width
    return widths[-1]


@iron.func
def fits_a_tile(length: int) -> bool:
    return length <= WIDTHS[-1]


@iron.func
def has_ragged_rows(rows: int, length: int) -> bool:
    """Those move an element at a time, so neighbouring threads should hold neighbouring ones."""
    return rows > 1 and length % 4 != 0


def tile_of(width: int) -> tuple[int, int]:
    """Short rows share a workgroup."""
    return max(_ELEMENTS // width, 1), width


@iron.func
def read(
    tensor: Tensor, corner: tuple[Tile | int, ...], shape: tuple[int, ...], pad: float = 0
) -> Tile:
    """A tile, in the 32-bit dtype that is computed with."""
    tile = iron.load(tensor, corner, shape, pad=pad)
    return tile.astype(iron.f32) if tile.dtype.kind == "float" else tile


@iron.func
def write(tensor: Tensor, corner: tuple[Tile | int, ...], tile: Tile) -> None:
    iron.store(tensor, corner, tile.astype(tensor.dtype))


@iron.func
def in_place(out: Tensor | None, *inputs: Tensor | None) -> None:
    """Lets `out` be any of the inputs that has its dtype."""
    for tensor in inputs:
        if out is not None and tensor is not None and tensor.dtype == out.dtype:
            iron.may_alias(tensor, out)
