"""Convolution of images, as a product whose operand is read straight from them."""

from ... import _api as iron
from ..._jit.adapting import adapted_op
from .. import _references
from .._common import T, Tensor, Tile, defaults, retuned
from .._cost import bytes_of
from .conv2d_arguments import takes_pytorchs_arguments

B, C, H, W, O, R, S, G, P, Q, CG, OG = iron.dims("B C H W O R S G P Q CG OG")
stride_h, stride_w, padding_h, padding_w, dilation_h, dilation_w = iron.dims(
    "stride_h stride_w padding_h padding_w dilation_h dilation_w"
)

_FEW_CHANNELS = 4


@iron.kernel
def channels_last(
    x: iron.In[T, B, G, CG, H, W], out: iron.Out[T, B, G, H, W, C], BC: iron.Tune[64, 32]
) -> None:
    """Channels past the input's are zero."""
    across = iron.cdiv(W, 64)
    place, row, image = iron.grid(across * iron.cdiv(C, BC), H, B * G)
    b, group, column, channel = image // G, image % G, place % across * 64, place // across * BC
    tile = iron.load(x[b, group, :, row], (channel, column), (BC, 64))
    iron.store(out[b, group, row], (column, channel), tile.T)


@iron.kernel
def taps_first(w: iron.In[T, O, CG, R, S], out: iron.Out[T, R, S, O, C]) -> None:
    tap, j, i = iron.grid(R * S, iron.cdiv(C, 128), iron.cdiv(O, 4))
    tile = iron.load(w[:, :, tap // S, tap % S], (i * 4, j * 128), (4, 128))
    iron.store(out[tap // S, tap % S], (i * 4, j * 128), tile)


@iron.func
def _finish(sums: Tile, bias: Tensor | None, out: Tensor, corner: tuple[Tile, Tile, Tile]) -> None:
    if bias is not None:
        sums += iron.load(bias, corner[0], sums.shape[0], dtype=iron.f32)[:, None, None]
    iron.store(out, corner, sums.astype(T))


@iron.kernel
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
    out: iron.Out[T, B, G, OG, P, Q],
    BM: iron.Tune[128, 64, 32],
    ROWS: iron.Tune[8, 4, 16, 2],
    BK: iron.Tune[32, 64, 16],
) -> None:
    """Output channels by a patch of pixels. Each tap is a view of the input, shifted."""
    across = iron.cdiv(Q, 16)
    i, patch, image = iron.grid(iron.cdiv(OG, BM), across * iron.cdiv(P, ROWS), B * G)
    iron.cost(flops=2 * B * G * OG * P * Q * R * S * C, bytes=bytes_of(x) + bytes_of(out))
    b, group, row, column = image // G, image % G, patch // across * ROWS, patch % across * 16
    acc = iron.zeros((BM, ROWS * 16))
    for tap in range(R * S):
        down, right = tap // S * dilation_h - padding_h, tap % S * dilation_w - padding_w
        pixels = x[b, group, down % stride_h :: stride_h, right % stride_w :: stride_w]
        weights = w[tap // S, tap % S, group]
        top, left = row + down // stride_h, column + right // stride_w
        for k in range(0, C, BK):
            a = iron.load(weights, (i * BM, k), (BM, BK))
            patch_of = iron.load(pixels, (top, left, k), (ROWS, 16, BK))
            acc = iron.dot(a, patch_of.reshape(-1, BK).T, acc)
    own = None if bias is None else bias[group]
    _finish(acc.reshape(BM, ROWS, 16), own, out[b, group], (i * BM, row, column))


conv2d_strips = retuned(conv2d_tiles, "conv2d_strips", BM=(16, 4), BK=(64, 32, 16))


@iron.kernel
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
    outputs: iron.Const[1, 4],
    out: iron.Out[T, B, G, OG, P, Q],
    ROWS: iron.Tune[32, 16, 8],
) -> None:
    """For groups of so few channels that fragments would be mostly padding."""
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
    _finish(sums, None if bias is None else bias[group], out[b, group], (i * outputs, row, column))


_SAME = {"B": 1, "R": 3, "S": 3, "padding_h": 1, "padding_w": 1}


@iron.cases(
    _references.conv2d,
    tests=[
        _SAME | {"C": 10, "CG": 10, "O": 7, "H": 9, "W": 19, "stride_w": 2, "bias": True},
        _SAME | {"T": iron.bf16, "C": 6, "CG": 3, "groups": 2, "O": 6, "H": 5, "W": 37},
    ],
    benchmarks=[
        _SAME | {"C": 512, "CG": 512, "O": 512, "H": 128, "W": 128},
        _SAME | {"C": 128, "CG": 128, "O": 3, "H": 512, "W": 512},
    ],
)
@defaults(stride_h=1, stride_w=1, padding_h=0, padding_w=0, dilation_h=1, dilation_w=1, groups=1)
@adapted_op(takes_pytorchs_arguments)
def conv2d(
    x: iron.In[T, B, C, H, W],
    weight: iron.In[T, O, CG, R, S],
    bias: iron.In[T, O] | None,
    stride_h: iron.i32,
    stride_w: iron.i32,
    padding_h: iron.i32,
    padding_w: iron.i32,
    dilation_h: iron.i32,
    dilation_w: iron.i32,
    groups: iron.i32,
    out: iron.Out[
        T,
        B,
        O,
        (H + 2 * padding_h - dilation_h * (R - 1) - 1) // iron.maximum(stride_h, 1) + 1,
        (W + 2 * padding_w - dilation_w * (S - 1) - 1) // iron.maximum(stride_w, 1) + 1,
    ],
) -> None:
    """PyTorch's conv2d, summed in f32 and rounded once."""
    least = min(stride_h, stride_w, dilation_h, dilation_w, groups)
    iron.require(least > 0, "stride, dilation and groups must be at least 1")
    iron.require(min(padding_h, padding_w) >= 0, "padding cannot be negative")
    iron.require(CG * groups == C, "x must have groups times as many channels as weight takes")
    iron.require(O % max(groups, 1) == 0, "groups must divide the output channels")
    fits = H + 2 * padding_h > dilation_h * (R - 1) and W + 2 * padding_w > dilation_w * (S - 1)
    iron.require(fits, "the kernel is larger than the padded image")
    each, steps = O // groups, (stride_h, stride_w, padding_h, padding_w, dilation_h, dilation_w)
    images, results = x.reshape(B, groups, CG, H, W), out.reshape(B, groups, each, *out.shape[2:])
    biases = None if bias is None else bias.reshape(groups, each)
    if max(CG, each) <= _FEW_CHANNELS:
        outputs = 1 if each == 1 else _FEW_CHANNELS
        weights = weight.reshape(groups, each, CG, R, S)
        conv2d_direct(images, weights, biases, *steps, outputs, results)
        return
    depth = iron.cdiv(CG, 8) * 8
    pixels, taps = iron.scratch((B, groups, H, W, depth), T), iron.scratch((R, S, O, depth), T)
    channels_last(images, pixels)
    taps_first(weight, taps)
    kernel = conv2d_strips if each <= 16 else conv2d_tiles
    kernel(pixels, taps.reshape(R, S, groups, each, depth), biases, *steps, results)
