"""From a format's source tensors to a quantised array."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from .._core.errors import ArgumentError, shown
from .._core.formats import Format
from .._core.planes import PADDINGS
from .._runtime.array import Array, HostArray, device_for_new_arrays
from .._runtime.quantised_array import QuantizedArray, WideArray
from ._arguments import as_host, check_among, checked_shape
from ._peaks import row_peaks, suit_f16
from ._repack import repack_entry

_WEIGHTS_AT_ONCE = 2**26
"""Bounds the memory that sources take on the device."""
_FEWEST_ROWS = 256


def from_sources(format: Format, shape: Sequence[int], /, **sources: object) -> QuantizedArray:
    """Repacks the tensors that `format.sources` lists, into weights of shape `(..., N, K)`.

    Every source has the same leading axes as the weights. `format.settings` go by name too.
    """
    if not isinstance(format, Format):
        raise ArgumentError(f"expected a Format, as get_format returns, not {shown(format)}")
    repack, shape = repack_entry(format), checked_shape(shape, format)
    settings = {
        name: check_among(f"the {name} of {format.name}", sources.pop(name, None), allowed)
        for name, allowed in format.settings.items()
    }
    hosts = _checked_sources(format, shape, sources)
    weights = empty_weights(shape, format)
    if 0 in shape:
        if weights.nbytes:  # Even a row of no weights has the planes that are one a row.
            weights._buffer.upload(0, np.zeros(weights.nbytes, np.uint8))
        return weights
    *lead, rows, length = shape
    step = rows_at_once(format, rows, length)
    peaks: dict[tuple[int, ...], list[Array]] = {}
    for matrix in np.ndindex(*lead):
        for first in range(0, rows, step):
            end = min(first + step, rows)
            parts = {
                name: host[matrix][_window(format, name, first, end, length)]
                for name, host in hosts.items()
            }
            filled = weights[(*matrix, slice(first, end))]
            repack(**parts, **settings, w=filled)
            peaks.setdefault(matrix, []).append(row_peaks(filled))
    if all(map(suit_f16, peaks.values())):
        return weights
    return WideArray._of_words(weights._words, format, length)


def empty_weights(shape: Sequence[int], format: Format) -> QuantizedArray:
    return QuantizedArray._empty(shape, format, device_for_new_arrays())


def rows_at_once(format: Format, rows: int, length: int) -> int:
    """A power of two, unless some source is packed along N so that it cannot be cut there."""
    step = 1 << max(_WEIGHTS_AT_ONCE // length, _FEWEST_ROWS).bit_length() - 1
    for name, count in itertools.product(format.sources, (1, step - 1, step)):
        window = _window(format, name, step, step + count, length)
        sizes = tuple(each.stop - each.start for each in window)
        if sizes != format._source_shape(name, (count, length)):
            return rows
    return step


def _window(format: Format, name: str, first: int, end: int, length: int) -> tuple[slice, ...]:
    """The part of a source that a range of rows needs."""
    none, before, through = (format._source_shape(name, (n, length)) for n in (0, first, end))
    return tuple(slice(lo - zero, hi) for zero, lo, hi in zip(none, before, through, strict=True))


def _checked_sources(
    format: Format, shape: tuple[int, ...], given: Mapping[str, object]
) -> dict[str, HostArray]:
    listed = f"the sources of {format.name} are {', '.join(format.sources)}"
    if unknown := given.keys() - format.sources.keys():
        raise ArgumentError(f"there is no source named {min(unknown)}; {listed}")
    hosts = {}
    for name, source in format.sources.items():
        if given.get(name) is None:
            if source.optional:
                continue
            raise ArgumentError(f"{name} is missing; {listed}")
        host, expected = as_host(given[name], name), format._source_shape(name, shape)
        hosts[name] = _as_dtype(host, source._dtype_at({}).numpy, name)
        if host.shape not in (format._source_shape(name, shape, each) for each in PADDINGS):
            raise ArgumentError(
                f"for {format.name} weights of shape {shape}, {name} must have shape {expected}, "
                f"but has shape {host.shape}"
            )
    return hosts


def _as_dtype(host: HostArray, dtype: np.dtype[np.generic], name: str) -> HostArray:
    """Packed integers are only bits, so their sign does not matter."""
    if not host.dtype.isnative:
        host = host.astype(host.dtype.newbyteorder("="))
    are_words = {host.dtype.kind, dtype.kind} <= {"i", "u"} and host.itemsize == dtype.itemsize
    if host.dtype != dtype and not are_words:
        raise ArgumentError(f"{name} must have dtype {dtype}, but has dtype {host.dtype}")
    return host.view(dtype)
