"""What happens to a product's sums on their way to memory."""

from .. import _api as iron
from ._common import FLOATS, Tensor, Tile

G = iron.dtype_var("G", *FLOATS)
"""A private kernel's gate: the caller's, or the f32 result of an earlier product."""


@iron.func
def allow_in_place(before: Tensor | None, after: Tensor) -> None:
    if before is not None:
        iron.may_alias(before, after)


@iron.func
def activated(sums: Tile, bias: Tensor | None, activation: object, column: Tile) -> Tile:
    if bias is not None:
        sums = sums + iron.load(bias, column, sums.shape[1]).astype(iron.f32)
    return sums if activation is None else activation(sums)


@iron.func
def store_gated(
    y: Tile, out: Tensor, gate: Tensor | None, residual: Tensor | None, corner: tuple[Tile, Tile]
) -> None:
    """Stores `residual + gate * y`."""
    if gate is not None:
        y = y * iron.load(gate, corner, y.shape, dtype=iron.f32)
    if residual is not None:
        y = y + iron.load(residual, corner, y.shape, dtype=iron.f32)
    iron.store(out, corner, y.astype(out.dtype))


@iron.func
def stages(
    w: Tensor,
    bias: Tensor | None,
    activation: object,
    out: Tensor,
    up: Tensor | None,
    gate: Tensor | None,
    residual: Tensor | None,
) -> tuple[tuple[object, ...], ...]:
    """The weights and the epilogue of each product. With `up`, the first gates the second."""
    if up is None:
        return ((w, bias, activation, out, gate, residual),)
    first = iron.scratch(out.shape, iron.f32)
    return (w, bias, activation, first, gate, None), (up, None, None, out, first, residual)
