"""An image's windows as the rows of a matrix, which is known as im2col."""

from typing import Any

import numpy as np

from ... import _api as iron
from .._common import OUT, O, T, defaults
from .._cost import bytes_of
from .conv2d_results import unravel

B, C, H, W, P, Q, TAPS = iron.dims("B C H W P Q TAPS")
kernel_h, stride_h, padding_h, dilation_h = iron.dims("kernel_h stride_h padding_h dilation_h")
kernel_w, stride_w, padding_w, dilation_w = iron.dims("kernel_w stride_w padding_w dilation_w")

_DOWN = (H + 2 * padding_h - dilation_h * (kernel_h - 1) - 1) // iron.maximum(stride_h, 1) + 1
_ACROSS = (W + 2 * padding_w - dilation_w * (kernel_w - 1) - 1) // iron.maximum(stride_w, 1) + 1


@iron.kernel
def gather_patches(
    x: iron.In[T, B, C, H, W],
    kernel_h: iron.i32,
    kernel_w: iron.i32,
    stride_h: iron.i32,
    stride_w: iron.i32,
    padding_h: iron.i32,
    padding_w: iron.i32,
    dilation_h: iron.i32,
    dilation_w: iron.i32,
    out: iron.Out[O, B, P, Q, TAPS],
) -> None:
    BQ, BT = 32, 64
    j, i, line = iron.grid(iron.cdiv(TAPS, BT), iron.cdiv(Q, BQ), B * P)
    iron.cost(flops=0, bytes=bytes_of(x) + bytes_of(out))
    image, row = line // P, line % P
    channel, r, s = unravel(j * BT + iron.arange(BT), (kernel_h, kernel_w))
    rows = row * stride_h - padding_h + r * dilation_h
    columns = (i * BQ + iron.arange(BQ)[:, None]) * stride_w - padding_w + s * dilation_w
    iron.store(out[image, row], (i * BQ, j * BT), x[image][channel, rows, columns].astype(O))


def _reference(x: Any, kernel_h: int, kernel_w: int, stride_w: int, padding_h: int) -> Any:
    padded = np.pad(x, ((0, 0), (0, 0), (padding_h, padding_h), (0, 0)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, (kernel_h, kernel_w), axis=(2, 3))
    by_pixels = windows[:, :, :, ::stride_w].transpose(0, 2, 3, 1, 4, 5)
    return by_pixels.reshape(*by_pixels.shape[:3], -1)


_WINDOW = {"kernel_h": 3, "kernel_w": 2, "stride_w": 2, "padding_h": 1}


@iron.cases(
    _reference,
    tests=[_WINDOW | {"B": 2, "C": 13, "H": 5, "W": 71}],
    benchmarks=[_WINDOW | {"B": 1, "C": 320, "H": 128, "W": 256}],
)
@defaults(stride_h=1, stride_w=1, padding_h=0, padding_w=0, dilation_h=1, dilation_w=1)
@iron.op
def image_patches(
    x: iron.In[T, B, C, H, W],
    kernel_h: iron.i32,
    kernel_w: iron.i32,
    stride_h: iron.i32,
    stride_w: iron.i32,
    padding_h: iron.i32,
    padding_w: iron.i32,
    dilation_h: iron.i32,
    dilation_w: iron.i32,
    out: iron.Out[OUT, B, _DOWN, _ACROSS, C * kernel_h * kernel_w],
) -> None:
    """For each pixel that `conv2d` would make, the inputs that its weights would meet."""
    least = min(kernel_h, kernel_w, stride_h, stride_w, dilation_h, dilation_w)
    iron.require(least > 0, "the kernel's size, stride and dilation must be at least 1")
    iron.require(min(padding_h, padding_w) >= 0, "padding cannot be negative")
    steps = stride_h, stride_w, padding_h, padding_w, dilation_h, dilation_w
    gather_patches(x, kernel_h, kernel_w, *steps, out)
