"""What the encoders share. They run on the host, in f32."""

import numpy as np

from .._core.dtypes import DType
from .._core.errors import ArgumentError
from .._runtime.array import HostArray


def in_blocks(weights: HostArray, block: int) -> HostArray:
    """A short last block is padded with zeros."""
    if missing := -weights.shape[-1] % block:
        weights = np.pad(weights, [(0, 0)] * (weights.ndim - 1) + [(0, missing)])
    return weights.reshape(*weights.shape[:-1], weights.shape[-1] // block, block)


def in_rows(blocks: HostArray, length: int) -> HostArray:
    """Undoes `in_blocks`."""
    *lead, count, block = blocks.shape
    return blocks.reshape(*lead, count * block)[..., :length]


def quotient(values: HostArray | float, steps: HostArray) -> HostArray:
    """Zero where the step is."""
    result = np.zeros(np.broadcast_shapes(np.shape(values), steps.shape), np.float32)
    with np.errstate(over="ignore"):
        return np.asarray(np.divide(values, steps, out=result, where=steps != 0))


def rounded_away(values: HostArray) -> HostArray:
    """To the nearest integer, and halves away from zero. Adding a half would round twice."""
    whole = np.trunc(values)
    return np.asarray(whole + np.trunc(2 * (values - whole)))


def as_scales(values: HostArray, dtype: DType) -> HostArray:
    with np.errstate(over="ignore"):
        scales = values.astype(dtype.numpy)
    if not np.isfinite(scales).all():
        raise ArgumentError(
            f"the weights need a scale or bias of {np.abs(values).max():.4g}, which {dtype.name} "
            "cannot hold; choose a format with wider scales"
        )
    return scales


def packed_stream(codes: HostArray, width: int) -> HostArray:
    """The bytes of each row of codes, as a little-endian stream of `width` bits for each."""
    eights = in_blocks(codes, 8)
    words = np.zeros(eights.shape[:-1], "<u8")
    for place in range(8):
        words |= eights[..., place].astype(np.uint64) << place * width
    data = words[..., None].view(np.uint8)[..., :width]
    return data.reshape(*codes.shape[:-1], codes.shape[-1] // 8 * width)
