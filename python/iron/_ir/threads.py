"""Emits the thread level: places, arrays and collectives."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence

from .._core.dtypes import DType, i32, u32
from .._language.builder import Combiner
from .._language.values import LocalArray, Shape, Space, Tile
from . import mlir_text
from .writer import IRWriter, Operands, stored_dtype


class ThreadOps(IRWriter):
    def thread_id(self) -> Tile:
        return self._tile("iron.thread_id", [], i32, ())

    def barrier(self) -> None:
        self._op("iron.barrier", [], **{"global": "unit"})

    def allocate(self, shape: Shape, dtype: DType, space: Space) -> LocalArray:
        length = math.prod(shape)
        array_type = mlir_text.array_type(dtype, length, space)
        array = LocalArray(self._outer_op("iron.alloc", [], [array_type])[0], space, dtype, shape)

        def clear(index: Tile) -> None:
            self._op("iron.write", [self.constant(0, stored_dtype(dtype)), array, index])

        if space == "private":
            self._repeat(self.constant(0, i32), length, 1, clear)
            return array
        with self._outermost():  # Before the spare threads of a thread grid leave.
            self._repeat(self.thread_id(), length, self.threads or 1, clear)
            self._op("iron.barrier", [])
        return array

    def read(self, array: LocalArray, indices: Sequence[Tile]) -> Tile:
        is_inside, index = self._place_in(array, indices)
        # Reading the first element instead is cheaper than a branch.
        index = self.select(is_inside, index, self._filled(0, index))
        value = self._tile("iron.read", [array, index], stored_dtype(array.dtype), ())
        return self.cast(self.select(is_inside, value, self._filled(0, value)), array.dtype)

    def write(self, array: LocalArray, indices: Sequence[Tile], value: Tile) -> None:
        is_inside, index = self._place_in(array, indices)
        operands: Operands = [self.cast(value, stored_dtype(array.dtype)), array, index]

        def write() -> list[Tile]:
            self._op("iron.write", operands)
            return []

        self._guarded(is_inside, write)

    def workgroup_reduce(self, function: Combiner, value: Tile) -> Tile:
        return self._collective("iron.workgroup_reduce", function, value)

    def simd_size(self) -> Tile:
        return self._tile("iron.simd_size", [], i32, ())

    def simd_lane(self) -> Tile:
        return self._tile("iron.simd_lane", [], i32, ())

    def simd_id(self) -> Tile:
        return self._tile("iron.simd_id", [], i32, ())

    def simd_reduce(self, function: Combiner, value: Tile) -> Tile:
        return self._collective("iron.simd_reduce", function, value)

    def simd_scan(self, function: Combiner, value: Tile) -> Tile:
        return self._collective("iron.simd_scan", function, value)

    def simd_shuffle(self, value: Tile, lane: Tile, *, xor: bool) -> Tile:
        attributes = {"is_xor": "unit"} if xor else {}
        return self._tile("iron.simd_shuffle", [value, lane], value.dtype, (), **attributes)

    @abstractmethod
    def _repeat(self, start: Tile, stop: int, step: int, body: Callable[[Tile], None]) -> None:
        """A loop that carries nothing."""

    @abstractmethod
    def _guarded(self, condition: Tile, body: Callable[[], list[Tile]]) -> list[Tile]:
        """What `body` gives if the condition holds, and otherwise zeros."""

    def _update_array(
        self,
        function: Combiner,
        array: LocalArray,
        indices: Sequence[Tile],
        value: Tile,
        expected: Tile | None,
    ) -> Tile:
        is_inside, index = self._place_in(array, indices)
        operands: Operands = [value, array, index, *([] if expected is None else [expected])]
        kind = mlir_text.combiner(function, value.dtype)
        (old,) = self._guarded(
            is_inside, lambda: [self._tile("iron.atomic", operands, value.dtype, (), kind=kind)]
        )
        return old

    def _place_in(self, array: LocalArray, indices: Sequence[Tile]) -> tuple[Tile, Tile]:
        """Whether the indices are inside the array, and their flat index."""
        is_inside, flat = indices[0].astype(u32) < array.shape[0], indices[0]
        for index, size in zip(indices[1:], array.shape[1:], strict=True):
            is_inside, flat = is_inside & (index.astype(u32) < size), flat * size + index
        return is_inside, flat

    def _collective(self, op: str, function: Combiner, value: Tile) -> Tile:
        kind = mlir_text.combiner(function, value.dtype)
        return self._tile(op, [value], value.dtype, (), kind=kind)
