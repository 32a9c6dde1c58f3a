"""Convolution of images: the entry, and its choice of kernels."""

from typing import Any

from ... import _api as iron
from ..._core.annotations import FlagOnRequest
from ..._jit.adapting import adapted_op
from .. import _references
from .._common import T, Tensor, defaults
from .._layouts import is_channels_last
from .channels_last import channels_last, taps_first
from .conv2d_arguments import takes_pytorchs_arguments
from .conv2d_direct import FEW_CHANNELS, WINDOWS, conv2d_depthwise, conv2d_direct
from .conv2d_gathered import (
    conv2d_gathered,
    conv2d_gathered_wide,
    conv2d_pointwise,
    conv2d_pointwise_small,
)
from .conv2d_results import BY_CHANNELS, BY_PIXELS, BY_RUNS, conv2d_add_parts
from .conv2d_tiles import COLUMNS, conv2d_patches, conv2d_strips, conv2d_tiles

B, C, H, W, O, R, S, CG = iron.dims("B C H W O R S CG")
stride_h, stride_w, padding_h, padding_w, dilation_h, dilation_w = iron.dims(
    "stride_h stride_w padding_h padding_w dilation_h dilation_w"
)
Flag = FlagOnRequest[False, True]

_NARROW = 16
"""Up to this many channels leave most of a usual tile empty."""
_MANY_PRODUCTS = 2**30
"""From here large tiles pay, and so can copies that make their loads wide."""
_ENOUGH_PIXELS = 1024
"""To repay a copy of the weights."""
_LONGEST_WHOLE = 512
"""A sum of up to this many terms takes less time than a second launch would."""
_SHORTEST_PART, _MOST_PARTS = 128, 16


@iron.func
def _window_for(taps: int, slides: bool) -> int:
    for window in WINDOWS[1:]:
        if slides and taps == window:
            return window
    return 1


@iron.func
def _pixels(out: Tensor) -> Any:
    """Here and below, `out` has the shape (B, groups, channels of a group, height, width)."""
    return out.shape[3] * out.shape[4]


@iron.func
def _patches(out: Tensor, rows: int) -> Any:
    return iron.cdiv(out.shape[3], rows) * iron.cdiv(out.shape[4], COLUMNS)


@iron.func
def _products(out: Tensor) -> Any:
    """With a group's output channels rounded up to a large tile's."""
    return B * C * R * S * _pixels(out) * iron.cdiv(out.shape[2], 128) * 128


@iron.func
def _is_large(out: Tensor) -> bool:
    return out.shape[2] > 64 and _products(out) >= _MANY_PRODUCTS


@iron.func
def _repays_copies(out: Tensor, overlaps: bool) -> bool:
    """A gather is repeated for each tile of channels, and for each window that holds a pixel."""
    fills_channels = out.shape[2] <= _NARROW or out.shape[2] > 64
    fills_patches = 2 * _pixels(out) > _patches(out, 8) * 8 * COLUMNS
    is_long = _products(out) >= _MANY_PRODUCTS * (4 - 3 * overlaps)
    return fills_channels and fills_patches and is_long and B * _pixels(out) >= _ENOUGH_PIXELS


@iron.func
def _copies_for_tiles(
    images: Tensor, weight: Tensor, keeps_images: bool, keeps_weight: bool
) -> tuple[Tensor, Tensor]:
    """Both with their channels last. If both are copies, zeros align their rows."""
    groups = images.shape[1]
    depth = CG if keeps_images or keeps_weight else iron.cdiv(CG, 8) * 8
    pixels, taps = images.transpose(0, 1, 3, 4, 2), weight.transpose(2, 3, 0, 1)
    if not keeps_images:
        pixels = iron.scratch((B, groups, H, W, depth), T)
        channels_last(images, pixels)
    if not keeps_weight:
        taps = iron.scratch((R, S, O, depth), T)
        taps_first(weight, taps)
    return pixels, taps.reshape(R, S, groups, O // groups, depth)


@iron.func
def _widest(stores: str, out: Tensor) -> str:
    """Only the kernels whose calls are short gain enough by it to be built twice."""
    return BY_RUNS if stores == BY_PIXELS and _pixels(out) % 8 == 0 else stores


@iron.func
def _part_count(workgroups: int, tiles: int) -> int:
    """Below 2, the sum stays whole."""
    depth = CG * R * S
    most = min(depth // _SHORTEST_PART, _MOST_PARTS) * (depth > _LONGEST_WHOLE)
    return min(workgroups // max(tiles, 1), most)


@iron.func
def _in_parts(
    kernel: object, arguments: tuple[Any, ...], parts: int, stores: str, out: Tensor
) -> None:
    """The parts lie in scratch as `out` does in memory."""
    is_last = stores == BY_CHANNELS
    stored = out.transpose(0, 3, 4, 1, 2) if is_last else out
    sums = iron.scratch((parts, *stored.shape), iron.f32)
    kernel(*arguments, stores, sums.transpose(0, 1, 4, 5, 2, 3) if is_last else sums)
    conv2d_add_parts(sums, stored)


@iron.func
def _by_tiles(
    arguments: tuple[Any, ...], is_large: bool, cores: int, stores: str, out: Tensor
) -> None:
    groups, each = out.shape[1:3]
    if each <= _NARROW:
        kernel, channels, rows = conv2d_strips, 16, 8
    elif is_large:
        kernel, channels, rows = conv2d_tiles, 128, 8
    else:
        kernel, channels, rows = conv2d_patches, 64, 4
    parts = _part_count(3 * cores, B * groups * iron.cdiv(each, channels) * _patches(out, rows))
    if parts > 1:
        _in_parts(kernel, arguments, parts, stores, out)
    else:
        kernel(*arguments, stores, out[None])


@iron.func
def _without_copies(
    tensors: tuple[Any, ...], steps: tuple[int, ...], cores: int, stores: str, out: Tensor
) -> None:
    arguments, small_kernel, unsplit_stores = tensors + steps, None, stores
    if R * S == 1 and max(steps[:2]) == 1 and max(steps[2:4]) == 0:
        kernel, channels = conv2d_pointwise, 64
        arguments, small_kernel = tensors, conv2d_pointwise_small
    elif _is_large(out):
        kernel, channels = conv2d_gathered_wide, 128
    else:
        kernel, channels, unsplit_stores = conv2d_gathered, 64, _widest(stores, out)
    tiles = B * out.shape[1] * iron.cdiv(out.shape[2], channels) * iron.cdiv(_pixels(out), 64)
    parts = _part_count(2 * cores, tiles)
    if parts > 1:
        _in_parts(kernel, arguments, parts, stores, out)
    elif small_kernel is not None and tiles <= cores:
        small_kernel(*arguments, _widest(stores, out), out[None])
    else:
        kernel(*arguments, unsplit_stores, out[None])


_SAME = {"B": 1, "R": 3, "S": 3, "padding_h": 1, "padding_w": 1}


@iron.cases(
    _references.conv2d,
    tests=[
        _SAME | {"C": 10, "CG": 10, "O": 7, "H": 9, "W": 19, "stride_w": 2, "bias": True},
        _SAME | {"T": iron.bf16, "C": 6, "CG": 3, "groups": 2, "O": 6, "H": 5, "W": 37},
        _SAME | {"C": 5, "CG": 1, "groups": 5, "O": 5, "H": 9, "W": 11, "bias": True},
        _SAME | {"C": 64, "CG": 64, "O": 19, "H": 5, "W": 6, "x_channels_last": True},
    ],
    benchmarks=[
        _SAME | {"C": 512, "CG": 512, "O": 512, "H": 128, "W": 128},
        _SAME | {"C": 128, "CG": 128, "O": 3, "H": 512, "W": 512},
    ],
)
@defaults(stride_h=1, stride_w=1, padding_h=0, padding_w=0, dilation_h=1, dilation_w=1, groups=1)
@adapted_op(
    takes_pytorchs_arguments,
    flags={f"{name}_channels_last": (name, is_channels_last) for name in ("x", "weight", "out")},
)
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
    x_channels_last: Flag,
    weight_channels_last: Flag,
    out_channels_last: Flag,
    CORES: iron.Tune[132, 264, 24],
) -> None:
    """PyTorch's conv2d, summed in f32 and rounded once.

    A long sum with few tiles is cut in enough parts to fill a device of `CORES`.
    """
    least = min(stride_h, stride_w, dilation_h, dilation_w, groups)
    iron.require(least > 0, "stride, dilation and groups must be at least 1")
    iron.require(min(padding_h, padding_w) >= 0, "padding cannot be negative")
    iron.require(CG * groups == C, "x must have groups times as many channels as weight takes")
    iron.require(O % max(groups, 1) == 0, "groups must divide the output channels")
    fits = H + 2 * padding_h > dilation_h * (R - 1) and W + 2 * padding_w > dilation_w * (S - 1)
    iron.require(fits, "the kernel is larger than the padded image")
    each, steps = O // groups, (stride_h, stride_w, padding_h, padding_w, dilation_h, dilation_w)
    images, weights = x.reshape(B, groups, CG, H, W), weight.reshape(groups, each, CG, R, S)
    biases = None if bias is None else bias.reshape(groups, each)
    results = out.reshape(B, groups, each, *out.shape[2:])
    stores = BY_CHANNELS if out_channels_last else BY_PIXELS
    overlaps = stride_h * stride_w < R * S
    if CG == 1 and each <= FEW_CHANNELS:
        window = _window_for(R, stride_h == dilation_h)
        conv2d_depthwise(x, weight, bias, *steps, window, x_channels_last, out)
    elif max(CG, each) <= FEW_CHANNELS:
        conv2d_direct(images, weights, biases, *steps, 1 if each == 1 else FEW_CHANNELS, results)
    elif CG >= _NARROW and (x_channels_last or _repays_copies(results, overlaps)):
        operands = _copies_for_tiles(images, weight, x_channels_last, weight_channels_last)
        is_large = not x_channels_last or _is_large(results)
        _by_tiles((*operands, biases, *steps), is_large, CORES, stores, results)
    else:
        _without_copies((images, weights, biases), steps, CORES, stores, results)
