"""The builder that does each primitive at once, for one thread."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .._core import dtypes
from .._core.dtypes import DType, i32
from .._language.builder import Builder, Combiner
from .._language.values import LocalArray, Number, Shape, Space, Table, Tensor, Tile
from . import numerics
from .local_arrays import Local
from .numerics import Values
from .tensors import View
from .values import KnownArray, known
from .workgroup import Thread

_SIMD_SIZE = 32


class Left(BaseException):
    """Takes a thread out of the kernel."""


class NumpyBuilder(Builder):
    def __init__(
        self, thread: Thread, dims: Mapping[str, int], threads: int | None, simd: int | None
    ) -> None:
        super().__init__(threads, simd)
        self._thread = thread
        self._group = thread.group
        self._dims = dims
        self._width = simd or math.gcd(threads or 1, _SIMD_SIZE)
        self._shared_count = 0

    def dimension(self, name: str) -> Tile:
        return known(self._dims[name], i32)

    def program_id(self, axis: int) -> Tile:
        return known((*self._group.place, 0, 0)[axis], i32)

    # The outline has settled these four, before any thread runs.

    def grid(self, extents: Sequence[Tile]) -> None: ...

    def require(self, condition: Tile, message: str) -> None: ...

    def cost(self, flops: Tile, bytes: Tile) -> None: ...

    def may_alias(self, first: Tensor, second: Tensor) -> None: ...

    def stride(self, tensor: Tensor, axis: int) -> Tile:
        return known(tensor._handle.strides[axis], i32)

    def subview(
        self, tensor: Tensor, offset: Tile, sizes: Sequence[Tile], strides: Sequence[Tile]
    ) -> object:
        source = tensor._handle
        return View(
            source.memory, source.offset + int(offset._handle), _ints(sizes), _ints(strides)
        )

    def load(self, tensor: Tensor, offsets: Sequence[Tile], shape: Shape, pad: Tile | None) -> Tile:
        padding = 0 if pad is None else pad._handle
        return known(tensor._handle.read(_block(offsets, shape), padding), tensor.dtype)

    def store(self, tensor: Tensor, offsets: Sequence[Tile], tile: Tile) -> None:
        tensor._handle.write(_block(offsets, tile.shape), tile._handle, self._thread)

    def gather(self, tensor: Tensor, indices: Sequence[Tile], pad: Tile | None) -> Tile:
        padding = 0 if pad is None else pad._handle
        return known(tensor._handle.read(_arrays(indices), padding), tensor.dtype)

    def scatter(self, tensor: Tensor, indices: Sequence[Tile], tile: Tile) -> None:
        tensor._handle.write(_arrays(indices), tile._handle, self._thread)

    def update(
        self,
        function: Combiner,
        target: Tensor | LocalArray,
        indices: Sequence[Tile],
        value: Tile,
        expected: Tile | None,
    ) -> Tile:
        places: Sequence[Any]
        if isinstance(target, LocalArray):
            data = target._handle.data
            index = target._handle.access("updates", _ints(indices), self._thread)
            inside, places = np.asarray(index is not None), [] if index is None else [index]
        else:
            memory = target._handle.memory
            inside, at = target._handle.locate(_arrays(indices))
            memory.record(at, self._thread)
            data, places = memory.data, at
        news = value._handle[inside]
        wanted = [None] * len(news) if expected is None else expected._handle[inside]
        found = []
        for place, new, bits in zip(places, news, wanted, strict=True):
            found.append(old := data[place])
            data[place] = numerics.combine(function, np.asarray(old), new, bits)
        olds = np.zeros(value.shape, value.dtype.numpy)
        olds[inside] = found
        return known(olds, value.dtype)

    def constant(self, value: Number, dtype: DType) -> Tile:
        if dtype.kind == "float":
            return known(numerics.cast(np.asarray(float(value)), dtype), dtype)
        return known(int(value), dtype)

    def splat(self, scalar: Tile, shape: Shape) -> Tile:
        return self.broadcast(scalar, shape)

    def iota(self, length: int) -> Tile:
        return known(np.arange(length), i32)

    def expand_dims(self, tile: Tile, axis: int) -> Tile:
        return known(np.expand_dims(tile._handle, axis), tile.dtype)

    def broadcast(self, tile: Tile, shape: Shape) -> Tile:
        return known(np.broadcast_to(tile._handle, shape), tile.dtype)

    def transpose(self, tile: Tile, permutation: Sequence[int]) -> Tile:
        return known(tile._handle.transpose(tuple(permutation)), tile.dtype)

    def reshape(self, tile: Tile, shape: Shape) -> Tile:
        return known(tile._handle.reshape(shape), tile.dtype)

    def slice(self, tile: Tile, ranges: Sequence[range]) -> Tile:
        return known(tile._handle[np.ix_(*ranges)], tile.dtype)

    def concatenate(self, tiles: Sequence[Tile], axis: int) -> Tile:
        return known(np.concatenate(_arrays(tiles), axis), tiles[0].dtype)

    def take(self, tile: Tile, indices: Sequence[Tile]) -> Tile:
        return known(_take(tile._handle, _arrays(indices)), tile.dtype)

    def lookup(self, table: Table, index: Tile) -> Tile:
        return known(_take(table._elements, [index._handle]), table.dtype)

    def cast(self, tile: Tile, dtype: DType) -> Tile:
        return known(numerics.cast(tile._handle, dtype), dtype)

    def bitcast(self, tile: Tile, dtype: DType) -> Tile:
        return known(tile._handle.view(dtype.numpy), dtype)

    def elementwise(self, function: str, *operands: Tile) -> Tile:
        dtype = operands[0].dtype
        values = numerics.elementwise(function, dtype, *_arrays(operands))
        return known(values, dtypes.bool if function in ("isnan", "isinf") else dtype)

    def compare(self, function: str, left: Tile, right: Tile) -> Tile:
        return known(getattr(np, function)(left._handle, right._handle), dtypes.bool)

    def select(self, condition: Tile, if_true: Tile, if_false: Tile) -> Tile:
        return known(np.where(condition._handle, if_true._handle, if_false._handle), if_true.dtype)

    def unfused_product(self, left: Tile, right: Tile) -> Tile:
        return self.elementwise("multiply", left, right)

    def either(
        self, condition: Tile, if_true: Callable[[], Tile], if_false: Callable[[], Tile]
    ) -> Tile:
        return if_true() if condition._handle else if_false()

    def iterate(
        self, count: int, state: Sequence[Tile], body: Callable[..., Sequence[Tile]]
    ) -> Sequence[Tile]:
        for _ in range(count):
            state = body(*state)
        return state

    def reduce(self, function: Combiner, tile: Tile, axis: int) -> Tile:
        return known(getattr(np, function).reduce(tile._handle, axis, tile.dtype.numpy), tile.dtype)

    def scan(self, function: Combiner, tile: Tile, axis: int) -> Tile:
        values = getattr(np, function).accumulate(tile._handle, axis, tile.dtype.numpy)
        return known(values, tile.dtype)

    def dot(self, left: Tile, right: Tile, acc: Tile) -> Tile:
        first, second = (tile._handle.astype(acc.dtype.numpy) for tile in (left, right))
        return known(acc._handle + first @ second, acc.dtype)

    def thread_id(self) -> Tile:
        return known(self._thread.number, i32)

    def return_unless(self, condition: Tile) -> None:
        if not condition._handle:
            raise Left

    def barrier(self) -> None:
        def count(_: object) -> None:
            self._group.barriers += 1

        self._group.meet("barrier", self._thread.number, range(self._group.size), None, count)

    def allocate(self, shape: Shape, dtype: DType, space: Space) -> LocalArray:
        if space == "private":
            return KnownArray(Local(shape, dtype, space), space, dtype, shape)
        if self._shared_count == len(self._group.shared):
            self._group.shared.append(Local(shape, dtype, space))
        self._shared_count += 1
        return KnownArray(self._group.shared[self._shared_count - 1], space, dtype, shape)

    def read(self, array: LocalArray, indices: Sequence[Tile]) -> Tile:
        index = array._handle.access("reads", _ints(indices), self._thread)
        return known(0 if index is None else array._handle.data[index], array.dtype)

    def write(self, array: LocalArray, indices: Sequence[Tile], value: Tile) -> None:
        if (index := array._handle.access("writes", _ints(indices), self._thread)) is not None:
            array._handle.data[index] = value._handle

    def workgroup_reduce(self, function: Combiner, value: Tile) -> Tile:
        number, everyone = self._thread.number, range(self._group.size)
        sums = self._group.meet(
            "reduction", number, everyone, value._handle, _accumulator(function)
        )
        return known(sums[-1], value.dtype)

    def simd_size(self) -> Tile:
        return known(self._width, i32)

    def simd_lane(self) -> Tile:
        return known(self._thread.number % self._width, i32)

    def simd_id(self) -> Tile:
        return known(self._thread.number // self._width, i32)

    def simd_reduce(self, function: Combiner, value: Tile) -> Tile:
        return known(self._in_simd_group(value, _accumulator(function))[-1], value.dtype)

    def simd_scan(self, function: Combiner, value: Tile) -> Tile:
        sums = self._in_simd_group(value, _accumulator(function))
        return known(sums[self._thread.number % self._width], value.dtype)

    def simd_shuffle(self, value: Tile, lane: Tile, *, xor: bool) -> Tile:
        source = int(lane._handle) ^ (self._thread.number if xor else 0)
        return known(self._in_simd_group(value, np.asarray)[source % self._width], value.dtype)

    def _in_simd_group(self, value: Tile, combine: Callable[[Values], Values]) -> Values:
        """What `combine` makes of the lanes' values. With `simd`, the whole workgroup meets."""
        number, width = self._thread.number, self._width
        first = number - number % width
        members = range(self._group.size) if self.simd else range(first, first + width)

        def each_group(values: Sequence[Values]) -> list[Values]:
            return [combine(np.stack(values[i : i + width])) for i in range(0, len(values), width)]

        results = self._group.meet("SIMD operation", number, members, value._handle, each_group)
        return results[(number - members.start) // width]


def _accumulator(function: Combiner) -> Callable[[Any], Values]:
    return lambda values: getattr(np, function).accumulate(values, dtype=values[0].dtype)


def _arrays(tiles: Sequence[Tile]) -> list[Values]:
    return [tile._handle for tile in tiles]


def _ints(scalars: Sequence[Tile]) -> list[int]:
    return [int(scalar._handle) for scalar in scalars]


def _block(offsets: Sequence[Tile], shape: Shape) -> list[Values]:
    """The indices, in 64 bits so that they never wrap, of a tile at `offsets`."""
    if not shape:
        return _arrays(offsets)
    axes = np.indices(shape, np.int64, sparse=True)
    return [start + axis for start, axis in zip(_ints(offsets), axes, strict=True)]


def _take(source: Values, indices: Sequence[Values]) -> Values:
    kept = [np.clip(index, 0, size - 1) for index, size in zip(indices, source.shape, strict=True)]
    inside = np.all(np.equal(kept, indices), axis=0)
    return np.where(inside, source[tuple(kept)], np.zeros((), source.dtype))
