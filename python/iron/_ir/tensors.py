"""Emits views of tensors, and accesses to them."""

from collections.abc import Sequence

from .._language.builder import Combiner
from .._language.values import Shape, Tensor, Tile
from . import mlir_text
from .writer import IRWriter, Operands, stored_dtype


class TensorOps(IRWriter):
    def subview(
        self, tensor: Tensor, offset: Tile, sizes: Sequence[Tile], strides: Sequence[Tile]
    ) -> object:
        view_type = mlir_text.tensor_type(tensor.dtype, len(sizes))
        return self._op("iron.subview", [tensor, offset, *sizes, *strides], [view_type])[0]

    def load(self, tensor: Tensor, offsets: Sequence[Tile], shape: Shape, pad: Tile | None) -> Tile:
        return self._read_tensor("iron.load", tensor, offsets, shape, pad)

    def store(self, tensor: Tensor, offsets: Sequence[Tile], tile: Tile) -> None:
        self._op("iron.store", [self.cast(tile, stored_dtype(tensor.dtype)), tensor, *offsets])

    def gather(self, tensor: Tensor, indices: Sequence[Tile], pad: Tile | None) -> Tile:
        return self._read_tensor("iron.gather", tensor, indices, indices[0].shape, pad)

    def scatter(self, tensor: Tensor, indices: Sequence[Tile], tile: Tile) -> None:
        self._op("iron.scatter", [self.cast(tile, stored_dtype(tensor.dtype)), tensor, *indices])

    def _read_tensor(
        self, op: str, tensor: Tensor, places: Sequence[Tile], shape: Shape, pad: Tile | None
    ) -> Tile:
        stored = stored_dtype(tensor.dtype)
        pads = [] if pad is None else [self.cast(pad, stored)]
        segments = mlir_text.dense_array("i32", [1, len(places), len(pads)])
        tile = self._tile(op, [tensor, *places, *pads], stored, shape, operandSegmentSizes=segments)
        return self.cast(tile, tensor.dtype)

    def _update_tensor(
        self,
        function: Combiner,
        tensor: Tensor,
        indices: Sequence[Tile],
        value: Tile,
        expected: Tile | None,
    ) -> Tile:
        compared = [] if expected is None else [expected]
        operands: Operands = [value, tensor, *indices, *compared]
        attributes = {
            "kind": mlir_text.combiner(function, value.dtype),
            "operandSegmentSizes": mlir_text.dense_array(
                "i32", [1, 1, len(indices), len(compared)]
            ),
        }
        return self._tile("iron.update", operands, value.dtype, value.shape, **attributes)
