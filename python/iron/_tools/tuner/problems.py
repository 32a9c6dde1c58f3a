"""The calls that are timed. All of them share their memory."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import ml_dtypes
import numpy as np

from ... import _ironrt
from ..._core.annotations import DTypeVar, In, Out
from ..._core.axes import Batch, Dim
from ..._core.cases import Case
from ..._core.dtypes import DType, u32
from ..._core.formats import Format
from ..._core.precision import PRECISION, precision_in
from ..._jit.arguments import bind, constants_of
from ..._jit.case import completed
from ..._jit.kernel import Kernel
from ..._jit.tuning import shape_names
from ..._language.host.views import row_major
from ..._runtime.array import Array, HostArray, empty, upload
from ..._runtime.device import Device
from ..._runtime.launch import Bundle, _as_value
from ..._runtime.no_device import NO_DEVICE
from ..._runtime.quantised_array import QuantizedArray, stored
from ...quant._random import random_weights
from ..testing.arguments import (
    _authors_inputs,
    _shape,
    _value,
    check_rows,
    own_weights,
    poisoned,
    random_array,
)
from ..testing.check import FAST_TOLERANCE, error_shares

_PERIOD = 8 * 131_071
"""A pool repeats this many random values. With a prime factor, rows still differ."""
_POOL_BYTES = {"discrete": 400 << 20, "integrated": 64 << 20}
"""Several times the device's cache."""
_ALIGNMENT = 256
_RANDOM_ROWS = 251
"""A quantised pool repeats this many."""
_PIECES, _PIECE = 6, 4096
"""How much of a large output is compared."""

type Sample = dict[str, HostArray]


@dataclass(frozen=True)
class _Pool:
    array: Array
    """Of one axis. A quantised pool's is its words."""
    step: int
    """Views start at multiples of this, which is whole rows of a quantised pool."""


class Memory:
    """A pool of random values for each dtype of input, and a buffer for each output.

    A format has a pool for each length of row, since a row's layout depends on it.
    """

    def __init__(self, device: Device) -> None:
        self.device = device
        self.rng = np.random.default_rng(0)
        self._pools: dict[tuple[DType, int], _Pool] = {}
        self._pool_of: dict[_ironrt.Buffer, _Pool] = {}
        self._outputs: dict[int, tuple[int, _ironrt.Buffer]] = {}
        self._cursors: dict[_ironrt.Buffer, int] = {}

    def random(
        self, dtype: DType, shape: Sequence[int], strides: Sequence[int], slot: int
    ) -> Array:
        """Each `slot` has other values."""
        extents, step, length = stored_shape(dtype, shape), _ALIGNMENT, 0
        if isinstance(dtype, Format):
            step, length = math.lcm(extents[-1] or 1, _ALIGNMENT // 4), shape[-1]
        before, span = _reach(extents, strides)
        start = slot * 17 * step
        pool = self._pools.get((dtype, length))
        if pool is None or pool.array.size < start + span:
            pool = self._pools[dtype, length] = _Pool(
                self._filled(dtype, length, start + span), step
            )
            self._pool_of[pool.array._buffer] = pool
        return self._array(pool.array._buffer, dtype, shape, strides, start + before)

    def _filled(self, dtype: DType, length: int, least: int) -> Array:
        if isinstance(dtype, Format):
            with NO_DEVICE:
                rows, _ = random_weights(dtype, (_RANDOM_ROWS, length or dtype.block), self.rng)
            dtype, period = u32, rows._words.numpy().reshape(-1)
        else:
            period = random_array((_PERIOD,), dtype, self.rng)
        least = max(least, _POOL_BYTES.get(self.device.info.type, 0) // period.itemsize, 1)
        period = np.tile(period, max(min(least, _PERIOD) // period.size, 1))
        array = empty((-(-least // period.size) * period.size,), dtype, self.device)
        for start in range(0, array.size, period.size):
            _write(array, start, period)
        return array

    def _array(
        self,
        buffer: _ironrt.Buffer,
        dtype: DType,
        shape: Sequence[int],
        strides: Sequence[int],
        offset: int,
    ) -> Array:
        kind = QuantizedArray if isinstance(dtype, Format) else Array
        return kind(self.device, buffer, dtype, shape, strides, offset)

    def output(
        self, dtype: DType, shape: Sequence[int], strides: Sequence[int], slot: int
    ) -> Array:
        before, span = _reach(stored_shape(dtype, shape), strides)
        needed = span * dtype.numpy.itemsize
        if self._outputs.get(slot, (-1,))[0] < needed:
            size = max(-(-needed * 3 // 2 // _ALIGNMENT), 1) * _ALIGNMENT
            self._outputs[slot] = size, self.device.new_buffer(size)
        return self._array(self._outputs[slot][1], dtype, shape, strides, before)

    def can_move(self, array: Array) -> bool:
        return array._buffer in self._pool_of and self.device.info.type in _POOL_BYTES

    def moved(self, array: Array) -> _ironrt.Tensor:
        """The same view of the part of its pool that was used longest ago, so is in no cache."""
        pool, cursor = self._pool_of[array._buffer], self._cursors.get(array._buffer, 0)
        before, span = _reach(stored(array).shape, array._strides)
        lead = (array._offset - before) % pool.step
        taken = -(-(lead + span) // pool.step) * pool.step
        if cursor + taken > pool.array.size:
            cursor = 0
        offset, self._cursors[array._buffer] = cursor + lead + before, cursor + taken
        return array._view(array.shape, array._strides, offset)._tensor()


@dataclass(eq=False)
class Problem:
    """One call of a kernel or an op."""

    kernel: Kernel
    memory: Memory
    arguments: dict[str, Any]
    initial: Mapping[str, HostArray] = field(default_factory=dict)
    """The memory of each `InOut` before the call, if it must not be random."""

    def __post_init__(self) -> None:
        signature = self.kernel._definition.signature
        self.arguments = bind(self.kernel._name, signature, (), self.arguments)
        self.constants = constants_of(signature, self.arguments)
        self.arguments = signature.as_passed(self.arguments, self.constants)
        self.arrays: dict[str, Any] = {
            n: self.arguments[n] for n in signature.tensors if n in self.arguments
        }
        self.dims: dict[str, int] = {}
        for name, array in self.arrays.items():
            axes = signature.tensors[name].shape
            for place, axis in enumerate(axes, array.ndim - len(axes)):
                if isinstance(axis, Batch):
                    self.dims.setdefault(axis._dim.name, math.prod(array.shape[: place + 1]))
                elif isinstance(axis, Dim):
                    self.dims.setdefault(axis.name, array.shape[place])
        self.shape = {name: self.dims[name] for name in shape_names(signature)}
        self._written = {n: t for n, t in signature.tensors.items() if not isinstance(t, In)}
        self._values = {
            name: value._tensor() if isinstance(value, Array) else _as_value(value, name)
            for name, value in self.arguments.items()
        }
        # In a model the weights, which are the largest input, come from memory at every call.
        movable = [name for name, array in self.arrays.items() if self.memory.can_move(array)]
        self._cold = max(movable[::-1], key=lambda name: self.arrays[name].size, default=None)

    def call(self, bundle: Bundle, entry: str, *, cold: bool = False) -> _ironrt.Call:
        values = self._values
        if cold and self._cold:
            values = values | {self._cold: self.memory.moved(self.arrays[self._cold])}
        return _ironrt.Call(bundle.handle, entry, values)

    def sample(self, bundle: Bundle, entry: str) -> Sample:
        """Runs the call, and returns some stretches of each output. They are poisoned first."""
        written = {name: stored(a) for name, a in self.arrays.items() if name in self._written}
        for name, array in written.items():
            if isinstance(self._written[name], Out):
                for start, count in _pieces(array):
                    _write(array, start, poisoned((count,), array.dtype))
                continue
            before, span = _reach(array.shape, array._strides)
            data = self.initial.get(name)
            if data is None:
                data = random_array((span,), array.dtype, np.random.default_rng(0))
            _write(array, array._offset - before, data)
        self.call(bundle, entry).launch(self.memory.device.handle)
        return {
            name: np.concatenate([array._view((n,), (1,), at).numpy() for at, n in _pieces(array)])
            for name, array in written.items()
        }

    def difference(self, sample: Sample, expected: Sample) -> str | None:
        """Both are rounded, and in other places, so this allows more than a reference does."""
        floats = [a.dtype.numpy for a in self.arrays.values() if a.dtype.kind == "float"]
        tolerance = max([2e-4, *(4 * float(ml_dtypes.finfo(dtype).eps) for dtype in floats)])
        if PRECISION in self.constants:
            tolerance = max(tolerance, 2 * FAST_TOLERANCE)
        for name, got in sample.items():
            if got.tobytes() == expected[name].tobytes():
                continue
            is_float = self.arrays[name].dtype.kind == "float"
            shares = error_shares(got, expected[name], tolerance if is_float else 0.0)
            if shares[worst := shares.argmax()] > 1:
                return f"{name} has {got[worst]} where the default gives {expected[name][worst]}"
        return None


def problem_of(kernel: Kernel, case: Case, memory: Memory) -> Problem:
    signature = kernel._definition.signature
    case = completed(kernel, case)
    case = {name: math.prod(v) if isinstance(v, tuple) else v for name, v in case.items()}
    own = _authors_inputs(kernel, case, memory.rng)
    values = {**case, **own}
    arguments: dict[str, Any] = {
        name: _value(name, values)
        for name in signature.parameters
        if name not in signature.tunes and name not in signature.tensors
    }
    initial = {}
    slots = itertools.count()
    for place, (name, tensor) in enumerate(signature.tensors.items()):
        if tensor.optional and not case[name]:
            continue
        dtype = case[tensor.dtype.name] if isinstance(tensor.dtype, DTypeVar) else tensor.dtype
        if name in own and isinstance(dtype, Format):
            arguments[name] = own_weights(name, own[name], dtype)._copy_to(memory.device)
            initial[name] = stored(own[name]).numpy().reshape(-1)
            continue
        if name in own:
            host = np.asarray(own[name], dtype.numpy, order="C")
            arguments[name], initial[name] = upload(host, memory.device), host.reshape(-1)
            continue
        shape = _shape(tensor, values)
        if isinstance(dtype, Format):
            check_rows(name, dtype, shape)
        strides = [int(str(stride)) for stride in row_major(stored_shape(dtype, shape))]
        if isinstance(tensor, In):
            arguments[name] = memory.random(dtype, shape, strides, place)
        else:
            arguments[name] = memory.output(dtype, shape, strides, next(slots))
    kept = {n: data for n, data in initial.items() if not isinstance(signature.tensors[n], In)}
    return Problem(kernel, memory, arguments | precision_in(case), kept)


def stored_shape(dtype: DType, shape: Sequence[int]) -> Sequence[int]:
    return (*shape[:-1], dtype._row_words(shape[-1])) if isinstance(dtype, Format) else shape


def _reach(shape: Sequence[int], strides: Sequence[int]) -> tuple[int, int]:
    """How many elements of a view lie before its first, and how many it spans."""
    if not all(shape):
        return 0, 0
    reaches = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    return -sum(reach for reach in reaches if reach < 0), sum(map(abs, reaches)) + 1


def _pieces(array: Array) -> list[tuple[int, int]]:
    """The start and length of each. They take in both ends."""
    before, span = _reach(array.shape, array._strides)
    start = array._offset - before
    if span <= _PIECES * _PIECE:
        return [(start, span)]
    return [(start + (span - _PIECE) * i // (_PIECES - 1), _PIECE) for i in range(_PIECES)]


def _write(array: Array, start: int, data: HostArray) -> None:
    if data.size:
        array._buffer.upload(start * data.itemsize, data.view(np.uint8))
