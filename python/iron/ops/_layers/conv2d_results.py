"""How a convolution's sums reach memory, whole or in parts."""

from ... import _api as iron
from ..._language.stride_views import merged
from .._common import T, Tensor, Tile

B, PARTS, N0, N1, N2, N3 = iron.dims("B PARTS N0 N1 N2 N3")

BY_PIXELS, BY_RUNS, BY_CHANNELS = "pixels", "runs", "channels"
Stores = iron.Const[BY_PIXELS, BY_RUNS, BY_CHANNELS]
"""What neighbouring threads store: a pixel each, which suits rows of any alignment; 16 bytes of
pixels; or 16 bytes of channels."""


@iron.func
def unravel(index: Tile, inner: tuple[Tile, ...]) -> tuple[Tile, ...]:
    """The place of an index in a box whose sizes, after the first, are `inner`."""
    place: tuple[Tile, ...] = ()
    rest = index.astype(iron.u32)  # Unsigned division is the cheaper.
    for size in inner[::-1]:
        outer = rest // size.astype(iron.u32)
        rest, place = outer, ((rest - outer * size.astype(iron.u32)).astype(iron.i32), *place)
    return rest.astype(iron.i32), *place


@iron.func
def with_bias(sums: Tile, bias: Tensor | None, group: Tile, channel: Tile, part: Tile) -> Tile:
    """The rows of `sums` are output channels. Only the first part of a sum gets the bias."""
    if bias is not None:
        terms = iron.load(bias[group], channel, sums.shape[0], dtype=iron.f32)
        sums += iron.where(part == 0, terms, 0.0)[:, None]
    return sums


@iron.func
def store_pixels(out: Tensor, corner: tuple[Tile, ...], results: Tile, stores: str) -> None:
    """The first axis is the channels."""
    if stores == BY_CHANNELS:
        order = (*tuple(range(1, out.ndim)), 0)
        iron.store(out.transpose(order), (*corner[1:], corner[0]), results.transpose(order))
    elif stores == BY_RUNS:
        iron.store(out, corner, results)
    else:
        iron.store(out[..., None], (*corner, 0), results[..., None])


@iron.func
def store_as_matrix(out: Tensor, corner: tuple[Tile, Tile], sums: Tile, stores: str) -> None:
    """A column of `sums` is one place along all the axes of `out` but the first."""
    (flat, is_flat), results = merged(out), sums.astype(out.dtype)
    if is_flat:
        store_pixels(flat[:, *(0,) * (out.ndim - 2)], corner, results, stores)
    else:
        rows = corner[0] + iron.arange(sums.shape[0])[:, None]
        columns = unravel(corner[1] + iron.arange(sums.shape[1]), out.shape[2:])
        iron.scatter(out, (rows, *columns), results)


@iron.kernel
def conv2d_add_parts(
    parts: iron.In[iron.f32, PARTS, B, N0, N1, N2, N3], out: iron.Out[T, B, N0, N1, N2, N3]
) -> None:
    """An image's four axes come in the order of the memory of `out`."""
    BN, at_once, flat = 256, 8, parts.reshape(PARTS, B, N0 * N1 * N2 * N3)
    j, image = iron.grid(iron.cdiv(flat.shape[2], BN), B)
    sums = iron.zeros((1, BN))
    for first in range(0, PARTS, at_once):
        for part in tuple(range(at_once)):
            sums += iron.load(flat[:, image], (first + part, j * BN), (1, BN))
    store_as_matrix(out, (image, j * BN), sums, BY_RUNS)
