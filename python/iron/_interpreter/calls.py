"""The runtime's checks of a call, and its folding of batch axes, for arrays on the host."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._core.annotations import TensorAnnotation
from .._core.axes import MAX_INDEX, value_of
from .._core.definition import Definition
from .._core.dtypes import DType, from_numpy, length_fault
from .._core.errors import ArgumentError
from .._core.formats import Format
from .._core.signature import Settings
from .._runtime.conversion import overflows
from .._runtime.quantised_array import QuantizedArray
from .numerics import Values
from .tensors import Memory, View


class Call:
    """A call that has the right dtypes and shapes, with the outputs that it left out made."""

    def __init__(
        self,
        kernel: Definition,
        constants: Settings,
        arrays: Mapping[str, Values],
        arguments: Mapping[str, object],
    ) -> None:
        self._kernel = kernel
        self._constants = constants
        self.tensors = kernel.signature.present(constants)
        self.values: dict[str, Any] = {name: constants[name] for name in kernel.signature.consts}
        """Consts, scalars and dimensions. A batch dimension counts the axes folded into it."""
        for name, annotation in kernel.signature.parameters.items():
            if isinstance(annotation, DType):
                self.values[name] = self._scalar(name, annotation, arguments[name])
        self._parameters = kernel.signature.parameters
        self._holders: dict[str, str] = {}
        self.rows = {
            name: (given.dtype, given.shape[-1])
            for name, given in arguments.items()
            if isinstance(given, QuantizedArray)
        }
        """The format and row length of each quantised tensor, whose array is its words."""
        for name, array in arrays.items():
            self._bind(name, array)
        self._batch_names = {_batch_name(tensor) for tensor in self.tensors.values()} - {""}
        self._batch = self._bind_batch(arrays)
        for name, array in arrays.items():
            self._check_extents(name, array)
        self.made = {name: self._make(name) for name in self.tensors if name not in arrays}

    def check_overlap(self, name: str, other: str, is_same: bool, may_alias: bool) -> None:
        if not (is_same and may_alias):
            limit = ", which it may alias only as the very same view" if may_alias else ""
            raise self.refusal(
                f"the output {name} overlaps {other}{limit}; give it memory of its own"
            )

    def refusal(self, problem: str) -> ArgumentError:
        return ArgumentError(f"{self._kernel.name}: {problem}")

    def dispatches(self, memories: Mapping[str, Memory]) -> Iterator[dict[str, View]]:
        """Folds what batch axes it can, and gives the tensors for each index of the others."""
        steps = {
            name: self._batch_strides(name, memory)
            for name, memory in memories.items()
            if _batch_name(self.tensors[name])
        }
        kept, extent, inner = len(self._batch), 1, dict.fromkeys(steps, 0)
        for axis, size in reversed(list(enumerate(self._batch))):
            if extent == 1:
                inner = {name: strides[axis] for name, strides in steps.items()}
            elif size > 1 and any(steps[n][axis] != inner[n] * extent for n in steps):
                break
            kept, extent = axis, extent * size
        if not all(self._batch):
            kept, extent = 0, 0
        if math.prod(self._batch[:kept]) > 1 and (obstacle := self._obstacle_to_slices()):
            raise self.refusal(
                f"the batch axes {list(self._batch)} must fold into one, since {obstacle}, but "
                "their strides do not allow it; pass dense tensors with the same batch axes"
            )
        self.values |= dict.fromkeys(self._batch_names, extent)

        def view(name: str, memory: Memory, index: Iterable[int]) -> View:
            offset, sizes, strides = memory.offset, memory.array.shape, memory.strides
            if name in steps:
                first = len(sizes) - len(self.tensors[name].shape) + 1
                offset += sum(i * step for i, step in zip(index, steps[name], strict=False))
                sizes, strides = (extent, *sizes[first:]), [inner[name], *strides[first:]]
            last = len(sizes) - 1
            strides = [strides[a] if n > 1 else int(a == last) for a, n in enumerate(sizes)]
            if name in self.rows:
                sizes = (*sizes[:-1], self.rows[name][1])
            return View(memory, offset, sizes, strides)

        for index in itertools.product(*map(range, self._batch[:kept])):
            yield {name: view(name, memory, index) for name, memory in memories.items()}

    def _obstacle_to_slices(self) -> str:
        """Why running the kernel once a slice would change its meaning."""
        for name, tensor in self.tensors.items():
            if tensor._role == "out" and not _batch_name(tensor):
                return f"the output {name} has no batch axes"
            for axis in _plain_axes(tensor):
                if self._batch_names & set(re.findall(r"\w+", axis)):
                    return f"an axis of {name} is {axis}"
        return ""

    def _batch_strides(self, name: str, memory: Memory) -> list[int]:
        sizes = self._leading(name, memory.array)
        strides = [s if n > 1 else 0 for n, s in zip(sizes, memory.strides, strict=False)]
        return [0] * (len(self._batch) - len(sizes)) + strides

    def _leading(self, name: str, array: Values) -> tuple[int, ...]:
        return array.shape[: array.ndim - len(self.tensors[name].shape) + 1]

    def _scalar(self, name: str, dtype: DType, value: object) -> int | float:
        value = value.item() if isinstance(value, np.generic) else value
        if dtype.kind == "float" and isinstance(value, int | float):
            if overflows(value, dtype):
                raise self.refusal(f"{name} is {value}, which does not fit {dtype.name}")
            return value
        if not isinstance(value, int):
            raise self.refusal(f"{name} is a scalar of dtype {dtype.name}, but got {value!r}")
        lowest = -(1 << dtype.bits - 1) if dtype.kind == "int" else 0
        if not lowest <= value < lowest + (2 if dtype.kind == "bool" else 1 << dtype.bits):
            raise self.refusal(f"{name} is {value}, which does not fit {dtype.name}")
        return value

    def _dtype(self, name: str) -> DType:
        return self.tensors[name]._dtype_at(self._constants)

    def _shape(self, name: str, array: Values) -> tuple[int, ...]:
        return (*array.shape[:-1], self.rows[name][1]) if name in self.rows else array.shape

    def _bind(self, name: str, array: Values) -> None:
        tensor, shape = self.tensors[name], self._shape(name, array)
        dtype = self.rows[name][0] if name in self.rows else from_numpy(array.dtype, name)
        if dtype is not self._dtype(name):
            raise self.refusal(f"{name} must be {self._dtype(name).name}, but is {dtype.name}")
        axes, batch_name = _plain_axes(tensor), _batch_name(tensor)
        if array.ndim < len(axes) or (array.ndim > len(axes) and not batch_name):
            raise self.refusal(
                f"{name} must have shape [{', '.join(map(str, tensor.shape))}], "
                f"but has shape {list(shape)}"
            )
        for axis, size in zip(axes, shape[array.ndim - len(axes) :], strict=True):
            if axis.isidentifier() and axis not in self._parameters:
                self._bind_dimension(axis, size, name)

    def _bind_dimension(self, dimension: str, size: int, name: str) -> None:
        holder = self._holders.setdefault(dimension, name)
        if (bound := self.values.setdefault(dimension, size)) != size:
            raise self.refusal(f"{dimension} is {bound} in {holder} and {size} in {name}")

    def _bind_batch(self, arrays: Mapping[str, Values]) -> tuple[int, ...]:
        shapes = {n: self._leading(n, a) for n, a in arrays.items() if _batch_name(self.tensors[n])}
        try:
            batch = np.broadcast_shapes(*shapes.values())
        except ValueError:
            listed = ", ".join(f"{list(shape)} in {name}" for name, shape in shapes.items())
            raise self.refusal(f"the batch axes do not broadcast: {listed}") from None
        for name, shape in shapes.items():
            if self.tensors[name]._role != "in" and shape != batch:
                raise self.refusal(
                    f"the output {name} must have the batch axes {list(batch)}, "
                    f"but has {list(shape)}"
                )
            self._bind_dimension(_batch_name(self.tensors[name]), math.prod(batch), name)
        return batch

    def _check_extents(self, name: str, array: Values) -> None:
        tensor = self.tensors[name]
        axes = _plain_axes(tensor)
        for index, axis in enumerate(axes, array.ndim - len(axes)):
            if (wanted := self._evaluate(axis)) != (size := self._shape(name, array)[index]):
                shown = axis if axis.isdigit() else f"{axis} = {wanted}"
                raise self.refusal(f"axis {index} of {name} must be {shown}, but is {size}")

    def _make(self, name: str) -> Values:
        tensor = self.tensors[name]
        shape = list(self._batch if _batch_name(tensor) else ())
        for axis in _plain_axes(tensor):
            if (size := self._evaluate(axis)) < 0:
                raise self.refusal(f"axis {len(shape)} of {name} would be {axis} = {size}")
            shape.append(size)
        check_size(self._kernel, name, shape)
        if isinstance(format := self._dtype(name), Format):
            if fault := length_fault(format, shape[-1]):
                raise self.refusal(f"{name} {fault}")
            self.rows[name] = format, shape[-1]
            shape[-1] = format._row_words(shape[-1])
        return np.zeros(shape, self._dtype(name).numpy)

    def _evaluate(self, axis: str) -> int:
        try:
            return int(value_of(axis, self.values))
        except NameError as error:
            raise self.refusal(f"no argument gives {error.name}") from None
        except ZeroDivisionError:
            raise self.refusal(f"{axis} divides by zero") from None


def check_size(kernel: Definition, name: str, shape: Sequence[int]) -> None:
    if max([math.prod(shape), *shape]) > MAX_INDEX:
        raise ArgumentError(
            f"{kernel.name}: {name} has more than {MAX_INDEX} elements, "
            "which is the interpreter's limit"
        )


def _batch_name(tensor: TensorAnnotation) -> str:
    first = str(tensor.shape[0]) if tensor.shape else ""
    return first.removeprefix("batch(").removesuffix(")") if first.startswith("batch(") else ""


def _plain_axes(tensor: TensorAnnotation) -> list[str]:
    return [str(axis) for axis in tensor.shape[bool(_batch_name(tensor)) :]]
