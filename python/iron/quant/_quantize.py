"""`quantize`, which picks a format's encoder."""

import functools
from collections.abc import Callable

import numpy as np

from .._core.dtypes import bf16
from .._core.errors import ArgumentError
from .._core.formats import Format
from .._runtime.array import HostArray
from .._runtime.quantised_array import QuantizedArray
from . import _executorch, _gguf, _mlx
from ._arguments import as_host, checked_shape
from ._groups import RAGGED_SUFFIX
from ._names import get_format, group_of
from ._planar import PLANAR
from ._upload import from_sources

type _Encoder = Callable[[HostArray], dict[str, HostArray]]


def quantize(w: object, format: str | Format) -> QuantizedArray:
    """Encodes float weights of shape `(..., N, K)`, in blocks along K."""
    format = get_format(format)
    encode, host = _encoder(format), as_host(w, "w")
    if host.dtype.kind != "f" and host.dtype != bf16.numpy:
        raise ArgumentError(f"w must be floats, but has dtype {host.dtype}")
    shape = checked_shape(host.shape, format)
    with np.errstate(over="ignore"):
        weights = np.ascontiguousarray(host, np.float32)
    if not (is_finite := np.isfinite(weights)).all():
        place = [int(i) for i in np.unravel_index(is_finite.argmin(), shape)]
        raise ArgumentError(f"w must be finite in f32, but w{place} is {host[*place]}")
    return from_sources(format, shape, **encode(weights))


def _encoder(format: Format) -> _Encoder:
    name = format.name.removesuffix(RAGGED_SUFFIX)
    if _is_built_in(format):
        if name in PLANAR:
            return PLANAR[name].encode
        if name in ("q4_0", "q8_0"):
            return _gguf.encode_q4_0 if name == "q4_0" else _gguf.encode_q8_0
        if name.startswith("mlx_affine"):
            return functools.partial(_mlx.encode_affine, format)
        if "q4gsw" in name:
            return functools.partial(_executorch.encode_q4gsw, format, group_of(format))
    raise ArgumentError(
        f"there is no encoder for {format.name}, only for q4_0, q8_0, q4gsw and the planar "
        "and affine formats; encode it elsewhere, and pass the result to a from_ function"
    )


def _is_built_in(format: Format) -> bool:
    try:
        return get_format(format.name) is format
    except ArgumentError:
        return False
