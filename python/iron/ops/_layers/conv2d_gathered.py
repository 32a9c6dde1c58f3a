"""Convolution as one product, whose operands are read from the tensors as they lie.

Weights are a matrix of output channels by terms, and an image is one of terms by pixels. A *term*
is an input channel and a tap, in the order of the weights' memory.
"""

from ... import _api as iron
from ..._language.stride_views import either, merged
from .._common import O, T, Tile, retuned
from .._cost import state_cost
from .._splitting import part_of_sum
from .conv2d_results import Stores, store_as_matrix, unravel, with_bias

B, G, CG, OG, H, W, R, S, P, Q, PARTS = iron.dims("B G CG OG H W R S P Q PARTS")

_IMAGES = {"B": (1, 2), "G": (1, 1), "PARTS": (1, 4), "OG": (32, 512)}
_GATHERED = _IMAGES | {"CG": (3, 256), "R": (3, 7), "S": (3, 7), "P": (7, 112), "Q": (7, 112)}
_POINTWISE = _IMAGES | {"CG": (64, 1024), "H": (7, 128), "W": (7, 128)}


@iron.func
def _places_of(first: Tile, count: int, width: Tile) -> tuple[Tile, ...]:
    """The rows and columns of some pixels. The reshape keeps a loop from working them out again."""
    return unravel(first + iron.arange(count).reshape(-1, 8), (width,))


@iron.kernel(typical=_GATHERED)
def conv2d_gathered(
    x: iron.In[T, B, G, CG, H, W],
    w: iron.In[T, G, OG, CG, R, S],
    bias: iron.In[T, G, OG] | None,
    stride_h: iron.i32,
    stride_w: iron.i32,
    padding_h: iron.i32,
    padding_w: iron.i32,
    dilation_h: iron.i32,
    dilation_w: iron.i32,
    stores: Stores,
    out: iron.Out[O, PARTS, B, G, OG, P, Q],
    BM: iron.Tune[64, 32],
    BN: iron.Tune[64, 32],
    BK: iron.Tune[32, 16],
) -> None:
    j, i, place = iron.grid(iron.cdiv(P * Q, BN), iron.cdiv(OG, BM), B * G * PARTS)
    state_cost(B * G * OG * P * Q * CG * R * S, x, w, out)
    b, group, part = unravel(place, (G, PARTS))
    image, (p, q) = x[b, group], _places_of(j * BN, BN, Q)
    tops, lefts = p * stride_h - padding_h, q * stride_w - padding_w

    by_channels, is_by_channels = merged(w[group])
    by_taps, is_by_taps = merged(w[group].transpose(0, 2, 3, 1))
    weights = either(is_by_channels, by_channels, by_taps)
    inner_sizes = iron.where(is_by_channels, R, S), iron.where(is_by_channels, S, CG)
    length, acc = weights.shape[3], iron.zeros((BM, BN))
    # Weights that are contiguous in neither order take a pass for each tap.
    for tap in range(iron.where(is_by_channels | is_by_taps, 1, R * S)):
        matrix = weights[:, *unravel(tap, (S,))]
        for k in range(*part_of_sum(part, PARTS, length, BK), BK):
            terms = k + iron.arange(BK)[:, None, None]
            outer, middle, inner = unravel(tap * CG + terms, inner_sizes)
            c = iron.where(terms < length, iron.where(is_by_channels, outer, inner), -1)
            r = iron.where(is_by_channels, middle, outer)
            s = iron.where(is_by_channels, inner, middle)
            pixels = image[c, tops + r * dilation_h, lefts + s * dilation_w].reshape(BK, BN)
            acc = iron.dot(iron.load(matrix, (i * BM, k), (BM, BK)), pixels, acc)
    sums = with_bias(acc, bias, group, i * BM, part)
    store_as_matrix(out[part, b, group], (i * BM, j * BN), sums, stores)


conv2d_gathered_wide = retuned(
    conv2d_gathered,
    "conv2d_gathered_wide",
    {"CG": (64, 1280), "OG": (128, 1280), "R": (3, 3), "S": (3, 3)},
    BM=(128, 64),
    BN=(64, 128),
)


@iron.kernel(typical=_POINTWISE)
def conv2d_pointwise(
    x: iron.In[T, B, G, CG, H, W],
    w: iron.In[T, G, OG, CG, 1, 1],
    bias: iron.In[T, G, OG] | None,
    stores: Stores,
    out: iron.Out[O, PARTS, B, G, OG, H, W],
    BM: iron.Tune[64, 128],
    BN: iron.Tune[64, 128],
    BK: iron.Tune[32, 16],
) -> None:
    """One tap, with no stride or padding: a contiguous image is the matrix itself."""
    j, i, place = iron.grid(iron.cdiv(H * W, BN), iron.cdiv(OG, BM), B * G * PARTS)
    state_cost(B * G * OG * H * W * CG, x, w, out)
    b, group, part = unravel(place, (G, PARTS))
    image, weights, span = x[b, group], w[group, :, :, 0, 0], part_of_sum(part, PARTS, CG, BK)
    (flat, is_flat), acc = merged(image), iron.zeros((BM, BN))
    if is_flat:
        matrix = flat[:, 0]
        for k in range(*span, BK):
            a = iron.load(weights, (i * BM, k), (BM, BK))
            acc = iron.dot(a, iron.load(matrix, (k, j * BN), (BK, BN)), acc)
    else:
        p, q = _places_of(j * BN, BN, W)
        for k in range(*span, BK):
            pixels = image[k + iron.arange(BK)[:, None, None], p, q].reshape(BK, BN)
            acc = iron.dot(iron.load(weights, (i * BM, k), (BM, BK)), pixels, acc)
    sums = with_bias(acc, bias, group, i * BM, part)
    store_as_matrix(out[part, b, group], (i * BM, j * BN), sums, stores)


conv2d_pointwise_small = retuned(
    conv2d_pointwise,
    "conv2d_pointwise_small",
    {"PARTS": (1, 1), "OG": (32, 128), "H": (7, 56), "W": (7, 56)},
    BM=(64, 32),
    BN=(32,),
    BK=(64, 32),
)
