"""One workgroup's share of x @ w.T, where w is dense or quantised."""

from ... import _api as iron
from ..._language.memory import load_parts
from .._common import Tensor, Tile, is_quantised
from .._splitting import VECTOR_ROWS

_GROUP = 32


@iron.func
def tile_product(
    x: Tensor,
    w: Tensor,
    corner: tuple[Tile, Tile],
    span: tuple[Tile, Tile],
    sizes: tuple[int, int, int],
) -> Tile:
    """The tile at `corner`, summed over `span`."""
    (row, column), (BM, BN, BK) = corner, sizes
    acc = iron.zeros((BM, BN))
    for k in range(*span, BK):
        a = iron.load(x, (row, k), (BM, BK))
        b = iron.load(w, (column, k), (BN, BK), dtype=x.dtype)
        acc = iron.dot(a, b.T, acc)
    return acc


@iron.func
def row_product(
    x: Tensor,
    w: Tensor,
    corner: tuple[Tile, Tile],
    sizes: tuple[int, int, int],
    norm: tuple[Tile, Tile, Tensor] | None = None,
) -> Tile:
    """For a few rows of x. Each thread sums runs of its own, and they meet only at the end.

    `norm` has two factors for each row of x, and one for each column.
    """
    (row, column), (BM, BN, BK) = corner, sizes
    # A group's sum can be scaled once, but its run of x is slow to load for more than a row or two.
    by_groups = is_quantised(w) and BM <= VECTOR_ROWS
    run = _GROUP if by_groups else _GROUP // 2 if is_quantised(w) else 8
    sums = iron.zeros((BM, BN, BK // run))
    for k in range(0, x.shape[1], BK):
        a = iron.load(x, (row, k), (BM, BK), dtype=iron.f32)
        if norm is not None:
            a = a * norm[0] * norm[1] * iron.load(norm[2], k, BK, dtype=iron.f32)
        if by_groups:
            terms = _scaled_groups(a, *load_parts(w, (column, k), (BN, BK)))
        else:
            terms = a[:, None] * _weights(w, (column, k), (BN, BK))
        sums += terms.reshape(BM, BN, BK // run, -1).sum(axis=3)
    return sums.sum(axis=2)


@iron.func
def _scaled_groups(a: Tile, codes: Tile, scale: Tile, offset: Tile | None) -> Tile:
    a = a.reshape(a.shape[0], 1, *codes.shape[1:])
    terms = (a * codes).sum(axis=3, keepdims=True) * scale
    return terms if offset is None else terms + a.sum(axis=3, keepdims=True) * offset


@iron.func
def _weights(w: Tensor, corner: tuple[Tile, Tile], shape: tuple[int, int]) -> Tile:
    """In f32. Unlike a load, it lets the scale and the offset be one multiply-add."""
    if not is_quantised(w):
        return iron.load(w, corner, shape, dtype=iron.f32)
    codes, scale, offset = load_parts(w, corner, shape)
    return (codes * scale if offset is None else codes * scale + offset).reshape(shape)
