"""One workgroup's share of x @ w.T, where w is dense or quantised."""

from ... import _api as iron
from ..._language.memory import load_parts
from .._common import Tensor, Tile, is_quantised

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
    x: Tensor, w: Tensor, corner: tuple[Tile, Tile], sizes: tuple[int, int, int]
) -> Tile:
    """For a few rows of x. Each thread sums runs of its own, and they meet only at the end."""
    (row, column), (BM, BN, BK) = corner, sizes
    run = _GROUP if is_quantised(w) else 8
    sums = iron.zeros((BM, BN, BK // run))
    for k in range(0, x.shape[1], BK):
        a = iron.load(x, (row, k), (BM, BK), dtype=iron.f32)
        if is_quantised(w):
            codes, scale, offset = load_parts(w, (column, k), (BN, BK))
            a = a.reshape(BM, 1, *codes.shape[1:])
            terms = (a * codes).sum(axis=3, keepdims=True) * scale
            if offset is not None:
                terms += a.sum(axis=3, keepdims=True) * offset
        else:
            terms = a[:, None] * iron.load(w, (column, k), (BN, BK), dtype=iron.f32)
        sums += terms.reshape(BM, BN, BK // run, -1).sum(axis=3)
    return sums.sum(axis=2)
