"""Convolution of images and weights that have their channels last."""

# mypy takes a run-time bound of a slice for an axis.
# mypy: disable-error-code="misc"

from ... import _api as iron
from .._common import O, T, retuned
from .._cost import state_cost
from .._splitting import part_of_sum
from .conv2d_results import Stores, store_pixels, unravel, with_bias

B, C, G, OG, H, W, R, S, P, Q, PARTS = iron.dims("B C G OG H W R S P Q PARTS")

COLUMNS = 16
"""Of a patch of pixels."""


_LAYERS = {"B": (1, 2), "G": (1, 1), "PARTS": (1, 2), "C": (64, 1280), "R": (3, 3), "S": (3, 3)}


@iron.kernel(typical=_LAYERS | {"OG": (128, 1280), "P": (32, 256), "Q": (32, 256)})
def conv2d_tiles(
    x: iron.In[T, B, G, H, W, C],
    w: iron.In[T, R, S, G, OG, C],
    bias: iron.In[T, G, OG] | None,
    stride_h: iron.i32,
    stride_w: iron.i32,
    padding_h: iron.i32,
    padding_w: iron.i32,
    dilation_h: iron.i32,
    dilation_w: iron.i32,
    stores: Stores,
    out: iron.Out[O, PARTS, B, G, OG, P, Q],
    BM: iron.Tune[128, 64, 32],
    ROWS: iron.Tune[8, 4, 16, 2],
    BK: iron.Tune[32, 64, 16],
) -> None:
    """Output channels by a patch of pixels. Each tap is a view of the input, shifted."""
    across = iron.cdiv(Q, COLUMNS)
    i, patch, place = iron.grid(iron.cdiv(OG, BM), across * iron.cdiv(P, ROWS), B * G * PARTS)
    state_cost(B * G * OG * P * Q * R * S * C, x, w, out)
    b, group, part = unravel(place, (G, PARTS))
    row, column = patch // across * ROWS, patch % across * COLUMNS
    steps = iron.cdiv(C, BK)
    first, end = part_of_sum(part, PARTS, R * S * steps, 1)
    acc = iron.zeros((BM, ROWS * COLUMNS))
    for tap in range(first // steps, iron.cdiv(end, steps)):
        down, right = tap // S * dilation_h - padding_h, tap % S * dilation_w - padding_w
        pixels = x[b, group, down % stride_h :: stride_h, right % stride_w :: stride_w]
        weights = w[tap // S, tap % S, group]
        top, left = row + down // stride_h, column + right // stride_w
        for k in range(max(first - tap * steps, 0) * BK, min(end - tap * steps, steps) * BK, BK):
            a = iron.load(weights, (i * BM, k), (BM, BK))
            patch_of = iron.load(pixels, (top, left, k), (ROWS, COLUMNS, BK))
            acc = iron.dot(a, patch_of.reshape(-1, BK).T, acc)
    results = with_bias(acc, bias, group, i * BM, part).astype(O).reshape(BM, ROWS, COLUMNS)
    store_pixels(out[part, b, group], (i * BM, row, column), results, stores)


conv2d_strips = retuned(conv2d_tiles, "conv2d_strips", {"OG": (3, 16)}, BM=(16, 4), BK=(64, 32, 16))
conv2d_patches = retuned(
    conv2d_tiles,
    "conv2d_patches",
    {"OG": (32, 512), "P": (7, 56), "Q": (7, 56)},
    BM=(64, 32),
    ROWS=(4, 2),
    BK=(64, 32),
)
