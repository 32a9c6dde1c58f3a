"""Random weights in any format, for tests and benchmarks.

Blocks of random bits are decoded on NumPy, and those with weights of about unit size are kept.
"""

import math
from collections.abc import Sequence

import numpy as np

from .._core.dtypes import f32, u32
from .._core.errors import ArgumentError
from .._core.formats import Format
from .._core.planes import TOTAL, RunPlane, Slice
from .._interpreter.numpy_builder import NumpyBuilder
from .._interpreter.values import known
from .._interpreter.workgroup import Thread, Workgroup
from .._language.promotion import as_tile
from .._language.quantised import byte_at, parts_of, weights_of
from .._language.shapes import arange
from .._language.values import Tile
from .._runtime.array import HostArray
from .._runtime.quantised_array import QuantizedArray
from ._arguments import checked_shape
from ._upload import empty_weights

type Fields = dict[str, HostArray]
"""For each plane, a row of fields for each row of weights."""

_DRAWN_WEIGHTS = 2**19
_DISTINCT_ROWS = 251
"""A prime, so that repeats line up with no tile."""


def random_weights(
    format: Format, shape: Sequence[int], rng: np.random.Generator
) -> tuple[QuantizedArray, HostArray]:
    """The array, and its values in f64."""
    shape = checked_shape(shape, format)
    count, length = math.prod(shape[:-1]), shape[-1]
    span = math.lcm(format.block, *(plane.per or 1 for plane in format.planes.values()))
    pool, values = _sane_spans(format, span, rng)
    if not len(values):
        raise ArgumentError(f"random bits give no finite weights in {format.name}")

    picks = rng.integers(len(values), size=(min(count, _DISTINCT_ROWS), -(-length // span)))
    rows = len(picks)
    values = values[picks].reshape(rows, picks.shape[1] * span)[:, :length].astype(np.float64)
    fields = {}
    for name, plane in format.planes.items():
        if name == TOTAL:
            fields[name] = values.sum(axis=1, keepdims=True).astype(np.float32).view(np.uint32)
        elif plane.per is None:
            fields[name] = np.repeat(pool[name][:1], rows, axis=0)
        else:
            picked = pool[name][picks].reshape(rows, picks.shape[1] * span // plane.per)
            fields[name] = picked[:, : -(-length // plane.per)]
    words = np.hstack([_packed(each, fields[each.plane], length) for each in format._slices])

    repeats = np.arange(count) % _DISTINCT_ROWS
    array = empty_weights(shape, format)
    array._buffer.upload(0, words[repeats].reshape(-1).view(np.uint8))
    return array, values[repeats].reshape(shape)


def _sane_spans(format: Format, span: int, rng: np.random.Generator) -> tuple[Fields, HostArray]:
    """Runs of `span` weights, which agree in the fields that a row has once."""
    count = max(_DRAWN_WEIGHTS // span, 256)
    fields = {
        name: rng.integers(2**plane.bits, size=(count, span // (plane.per or span)), dtype="u4")
        for name, plane in format.planes.items()
    }
    values = _decoded(format, fields, span)
    if once := [name for name, plane in format.planes.items() if not plane.per and name != TOTAL]:
        best = _distances(values).argmin()
        for name in once:
            fields[name][:] = fields[name][best]
        values = _decoded(format, fields, span)
    distances = _distances(values)
    kept = np.isfinite(distances) & (distances <= max(np.sort(distances)[7], 1))
    return {name: each[kept] for name, each in fields.items()}, values[kept]


def _distances(values: HostArray) -> HostArray:
    """How many powers of two each run's size is from 1."""
    with np.errstate(all="ignore"):
        powers = np.abs(np.log2(np.square(values, dtype=np.float64).mean(axis=1))) / 2
    return np.where(np.isfinite(powers), powers, np.inf)


def _decoded(format: Format, fields: Fields, span: int) -> HostArray:
    results = []

    def run(thread: Thread) -> None:
        with NumpyBuilder(thread, {}, None, None).activated(), np.errstate(all="ignore"):
            tiles: dict[str, Tile] = {
                name: known(np.repeat(each, span // each.shape[1], axis=1), u32)
                for name, each in fields.items()
            }
            for name, plane in format.planes.items():
                if isinstance(plane, RunPlane):
                    tiles[name] = byte_at(plane, tiles[name], arange(span))
            results.append(weights_of(parts_of(format, tiles), as_tile(True), None, f32)._handle)

    Workgroup((0,), 1).run(run)
    return np.asarray(results[0])


def _packed(each: Slice, fields: HostArray, length: int) -> HostArray:
    rows, count = fields.shape
    padded = np.zeros((rows, each.words(length) * each.fields_a_word), np.uint32)
    padded[:, :count] = fields >> each.first_bit & (1 << each.bits) - 1
    shifts = each.position(np.arange(each.fields_a_word, dtype=np.uint32))
    by_word = padded.reshape(rows, each.words(length), each.fields_a_word)
    return np.asarray(np.bitwise_or.reduce(by_word << shifts, axis=2))
