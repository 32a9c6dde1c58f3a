"""What the library's entries compute, in NumPy, for their cases."""

import math
from collections.abc import Callable

import numpy as np

from .._core.dtypes import DType
from .._core.formats import Format
from .._core.planes import TOTAL
from .._runtime.array import HostArray


def _sigmoid(x: HostArray) -> HostArray:
    return np.asarray(0.5 + 0.5 * np.tanh(x / 2))


ACTIVATIONS: dict[str | None, Callable[[HostArray], HostArray]] = {
    None: lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "gelu": lambda x: x * (1 + np.vectorize(math.erf, [float])(x / math.sqrt(2))) / 2,
    "gelu_tanh": lambda x: x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
    "silu": lambda x: x * _sigmoid(x),
    "sigmoid": _sigmoid,
    "tanh": np.tanh,
}


def linear(
    x: HostArray,
    w: HostArray,
    bias: HostArray | None,
    activation: str | None,
    up: HostArray | None = None,
    gate: HostArray | None = None,
    residual: HostArray | None = None,
) -> HostArray:
    y = ACTIVATIONS[activation](x @ w.T + (0 if bias is None else bias))
    y = y * (1 if up is None else x @ up.T) * (1 if gate is None else gate)
    return y if residual is None else residual + y


def rms_norm_linear(
    x: HostArray,
    norm: HostArray,
    w: HostArray,
    bias: HostArray | None,
    activation: str | None,
    eps: float,
    up: HostArray | None = None,
) -> HostArray:
    normalised = x / np.sqrt(np.mean(x * x, axis=-1, keepdims=True) + eps) * norm
    return linear(normalised, w, bias, activation, up)


def expert_linear(
    x: HostArray, w: HostArray, experts: HostArray, activation: str | None
) -> HostArray:
    rows = np.broadcast_to(x, (*experts.shape, x.shape[-1]))
    sums = np.zeros((*experts.shape, w.shape[1]))
    for expert, weights in enumerate(w):
        sums[experts == expert] = rows[experts == expert] @ weights.T
    return ACTIVATIONS[activation](sums)


def weight_tolerance(T: DType, W: DType) -> float | None:
    """Decoded weights may be rounded to T, and dq8ca rounds the activations to 8 bits."""
    if not isinstance(W, Format):
        return None
    return 2.0**-4 if TOTAL in W.planes else {"f16": 2.0**-9, "bf16": 2.0**-6}.get(T.name)


def normed_tolerance(T: DType, W: DType) -> float | None:
    """The normalised rows may be rounded to T as well."""
    rounding = {"f16": 2.0**-8, "bf16": 2.0**-5}.get(T.name)
    return max(filter(None, [rounding, weight_tolerance(T, W)]), default=None)


def conv2d(
    x: HostArray,
    weight: HostArray,
    bias: HostArray | None,
    stride_h: int,
    stride_w: int,
    padding_h: int,
    padding_w: int,
    dilation_h: int,
    dilation_w: int,
    groups: int,
) -> HostArray:
    padded = np.pad(x, [(0, 0), (0, 0), (padding_h, padding_h), (padding_w, padding_w)])
    reach = (weight.shape[2] - 1) * dilation_h + 1, (weight.shape[3] - 1) * dilation_w + 1
    windows = np.lib.stride_tricks.sliding_window_view(padded, reach, axis=(2, 3))
    taps = windows[:, :, ::stride_h, ::stride_w, ::dilation_h, ::dilation_w]
    pairs = zip(np.split(taps, groups, 1), np.split(weight, groups), strict=True)
    y = np.concatenate([np.einsum("bcpqrs,ocrs->bopq", *pair, optimize=True) for pair in pairs], 1)
    return y if bias is None else y + bias[:, None, None]
