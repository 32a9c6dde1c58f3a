"""What the entries that work on rows compute, in NumPy, for their cases."""

import numpy as np

from ..._core.dtypes import DType
from ..._runtime.array import HostArray
from .._references import ACTIVATIONS

type Optional = HostArray | None


def gelu(x: HostArray, approximate: str) -> HostArray:
    return ACTIVATIONS["gelu_tanh" if approximate == "tanh" else "gelu"](x)


def softmax(x: HostArray) -> HostArray:
    weights = np.exp(x - x.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def _unit(x: HostArray, eps: float) -> HostArray:
    return np.asarray(x / np.sqrt(np.square(x).mean(axis=-1, keepdims=True) + eps))


def _affine(x: HostArray, weight: Optional, bias: Optional) -> HostArray:
    return x * (1 if weight is None else weight) + (0 if bias is None else bias)


def _modulated(x: HostArray, scale: Optional, shift: Optional) -> HostArray:
    return _affine(x, None if scale is None else 1 + scale, shift)


def rms_norm(
    x: HostArray,
    weight: Optional,
    eps: float,
    residual: Optional,
    scale: Optional,
    shift: Optional,
    T: DType,
) -> dict[str, HostArray]:
    summed = x if residual is None else (x + residual).astype(T.numpy).astype(np.float64)
    out = _modulated(_affine(_unit(summed, eps), weight, None), scale, shift)
    return {"out": out, "summed": summed}


def layer_norm(
    x: HostArray, weight: Optional, bias: Optional, eps: float, scale: Optional, shift: Optional
) -> HostArray:
    normal = _unit(x - x.mean(axis=-1, keepdims=True), eps)
    return _modulated(_affine(normal, weight, bias), scale, shift)


def group_norm(
    x: HostArray,
    num_groups: int,
    weight: Optional,
    bias: Optional,
    eps: float,
    activation: str | None,
) -> HostArray:
    groups = x.reshape(*x.shape[:-3], num_groups, -1)
    normal = layer_norm(groups, None, None, eps, None, None).reshape(x.shape)
    weight, bias = (None if each is None else each[:, None, None] for each in (weight, bias))
    return ACTIVATIONS[activation](_affine(normal, weight, bias))


def rope(
    x: HostArray,
    positions: Optional,
    base: float,
    interleaved: bool,
    frequencies: Optional,
    cos: Optional,
    sin: Optional,
    norm_weight: Optional,
    eps: float,
) -> HostArray:
    length, half = x.shape[-2], x.shape[-1] // 2
    places = (np.arange(length) if positions is None else positions)[..., None]
    if cos is None or sin is None:
        angles = places * (
            base ** (-np.arange(half) / half) if frequencies is None else frequencies
        )
        turns = np.exp(1j * angles)
    else:
        table = np.broadcast_to(cos + 1j * sin, (*x.shape[:-3], *cos.shape[-2:]))
        turns = np.take_along_axis(table, np.broadcast_to(places, (*x.shape[:-3], length, 1)), -2)
    if norm_weight is not None:
        x = _unit(x, eps) * norm_weight
    first, second = (np.s_[::2], np.s_[1::2]) if interleaved else (np.s_[:half], np.s_[half:])
    turned = (x[..., first] + 1j * x[..., second]) * turns[..., None, :, :]
    out = np.empty_like(x)
    out[..., first], out[..., second] = turned.real, turned.imag
    return out
