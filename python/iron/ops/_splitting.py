"""How a product is shared out. One with few tiles and a long sum is also cut along the sum."""

from .. import _api as iron
from ._activations import Activation
from ._common import O, OnRequest, T, Tile
from ._epilogue import G, activated, allow_in_place, store_gated

M, N, S = iron.dims("M N S")

BY_SHAPE, BY_ROWS = -1, 0
Splits = iron.Tune[BY_SHAPE, BY_ROWS, 1, 2, 4, 8, 16]
"""How many parts the sum is cut in, or else a rule on the shape, or vector products."""

VECTOR_ROWS, FEW_ROWS = 2, 64
LAYERS = {"N": (512, 16384), "K": (512, 16384)}
"""The typical sizes of weights."""
BY_COLUMNS = {"M": None, "N": None}
"""How a product is cut, if one of its tensors is past the binding range."""
STRIPS = {"M": (8, FEW_ROWS)}
TILES = LAYERS | {"M": (FEW_ROWS + 1, 4096), "S": (1, 3)}
_MOST_RUN_ROWS = 16
_ENOUGH_TILES = 128
_SHORTEST_PART = 512
_STEP = 256
"""Parts start at multiples of this, which every tile's depth divides."""
_MAX_PARTIAL_SUMS = 2**24


@iron.func
def goes_by_rows(splits: int, rows: int) -> bool:
    if splits == BY_SHAPE:
        return rows <= 4
    return rows <= (_MOST_RUN_ROWS if splits == BY_ROWS else VECTOR_ROWS)


@iron.func
def part_count(splits: int, outputs: int, tiles: int, depth: int) -> int:
    if splits == BY_SHAPE:
        splits = min(_ENOUGH_TILES // max(tiles, 1), depth // _SHORTEST_PART, 16)
    return min(splits, iron.cdiv(depth, _STEP), _MAX_PARTIAL_SUMS // max(outputs, 1))


@iron.func
def part_of_sum(part: Tile, parts: Tile, depth: Tile, step: int = _STEP) -> tuple[Tile, Tile]:
    """Where one part starts and ends."""
    span = iron.cdiv(iron.cdiv(depth, step), parts) * step
    return part * span, iron.minimum(part * span + span, depth)


@iron.kernel(typical={"M": (4, 512), "N": (512, 8192), "S": (2, 16)}, divisible=BY_COLUMNS)
def add_parts(
    parts: iron.In[iron.f32, S, M, N],
    bias: iron.In[T, N] | None,
    activation: Activation,
    out: iron.Out[O, M, N],
    gate: OnRequest[G, M, N] | None,
    residual: OnRequest[O, M, N] | None,
) -> None:
    allow_in_place(residual, out)
    BN = 512
    j, row = iron.grid(iron.cdiv(N, BN), M)
    sums = iron.zeros((1, BN))
    for first in range(0, S, 4):
        for part in (0, 1, 2, 3):
            sums += iron.load(parts[:, row], (first + part, j * BN), (1, BN))
    store_gated(activated(sums, bias, activation, j * BN), out, gate, residual, (row, j * BN))
