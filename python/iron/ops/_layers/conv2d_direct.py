"""Convolution with no dot, for groups of so few channels that fragments would be mostly padding."""

from ... import _api as iron
from .._common import T
from .._cost import state_cost
from .conv2d_results import unravel

B, C, G, O, CG, OG, H, W, R, S, P, Q = iron.dims("B C G O CG OG H W R S P Q")

FEW_CHANNELS = 4
WINDOWS = (1, 3, 5, 7)


@iron.kernel(
    typical={"CG": (2, 4), "OG": (1, 4), "R": (3, 7), "S": (3, 7), "P": (14, 512), "Q": (14, 512)}
)
def conv2d_direct(
    x: iron.In[T, B, G, CG, H, W],
    w: iron.In[T, G, OG, CG, R, S],
    bias: iron.In[T, G, OG] | None,
    stride_h: iron.i32,
    stride_w: iron.i32,
    padding_h: iron.i32,
    padding_w: iron.i32,
    dilation_h: iron.i32,
    dilation_w: iron.i32,
    outputs: iron.Const[1, FEW_CHANNELS],
    out: iron.Out[T, B, G, OG, P, Q],
    ROWS: iron.Tune[32, 16, 8],
) -> None:
    across = iron.cdiv(Q, 32)
    i, patch, image = iron.grid(iron.cdiv(OG, outputs), across * iron.cdiv(P, ROWS), B * G)
    b, group, row, column = image // G, image % G, patch // across * ROWS, patch % across * 32
    rows = (row + iron.arange(ROWS)[:, None]) * stride_h - padding_h
    columns = (column + iron.arange(32)) * stride_w - padding_w
    sums = iron.zeros((outputs, ROWS, 32))
    for c in range(CG):
        plane, weights = x[b, group, c], w[group, :, c]
        for r in range(R):
            for s in range(S):
                pixels = plane[rows + r * dilation_h, columns + s * dilation_w].astype(iron.f32)
                sums += (
                    iron.load(weights, (i * outputs, r, s), (outputs, 1, 1), dtype=iron.f32)
                    * pixels
                )
    if bias is not None:
        sums += iron.load(bias[group], i * outputs, outputs, dtype=iron.f32)[:, None, None]
    iron.store(out[b, group], (i * outputs, row, column), sums.astype(T))


@iron.kernel(threads=128)
def conv2d_depthwise(
    x: iron.In[T, B, C, H, W],
    w: iron.In[T, O, 1, R, S],
    bias: iron.In[T, O] | None,
    stride_h: iron.i32,
    stride_w: iron.i32,
    padding_h: iron.i32,
    padding_w: iron.i32,
    dilation_h: iron.i32,
    dilation_w: iron.i32,
    window: iron.Const[*WINDOWS],
    channels_last: iron.Const[False, True],
    out: iron.Out[T, B, O, P, Q],
    ROWS: iron.Tune[4, 8, 2],
) -> None:
    """A thread makes a short column of results, and slides `window` taps down each that it reads.

    For more than one, stride and dilation must be the same down the image.
    """
    bands = iron.cdiv(P, ROWS)
    if channels_last:
        place, column, channel = iron.thread_grid(B * bands, Q, O)
        b, band = unravel(place, (bands,))
    else:
        place, band, column = iron.thread_grid(B * O, bands, Q)
        b, channel = unravel(place, (O,))
    state_cost(B * O * P * Q * R * S, x, out)
    plane = x[b, unravel(channel, (O // C,))[0]]
    rows = (band * ROWS + iron.arange(ROWS + window - 1)) * stride_h - padding_h
    sums = iron.zeros((ROWS,))
    for r in range(0, R, window):
        for s in range(S):
            pixels = plane[rows + r * dilation_h, column * stride_w - padding_w + s * dilation_w]
            pixels = pixels.astype(iron.f32)
            for tap in tuple(range(window)):
                sums += pixels[tap : tap + ROWS] * w[channel, 0, r + tap, s].astype(iron.f32)
    if bias is not None:
        sums += bias[channel].astype(iron.f32)
    iron.store(out[b, channel, :, column], band * ROWS, sums.astype(T))
