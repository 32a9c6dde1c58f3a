"""Makes the arguments of a case."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..._core.annotations import DTypeVar, Out, TensorAnnotation
from ..._core.axes import Axis, Batch, size_of
from ..._core.cases import Case
from ..._core.dtypes import DType, length_fault, u32
from ..._core.errors import ArgumentError, shown
from ..._core.formats import Format
from ..._core.precision import precision_in
from ..._jit.case import call_with, completed
from ..._jit.kernel import Kernel
from ..._runtime.array import Array, HostArray, upload
from ..._runtime.device import Device
from ..._runtime.no_device import NO_DEVICE
from ..._runtime.quantised_array import QuantizedArray
from ...quant._random import random_weights

_POOL = 1_048_573
"""A large tensor repeats this many random values. It is prime, so that rows still differ."""
_POISON_BYTE = 0xA5


class DrawnWeights(QuantizedArray):
    """Random weights, which know their values without a device's help."""

    values: HostArray


def make_arguments(kernel: Kernel, case: Case, rng: np.random.Generator) -> dict[str, Any]:
    """A call's arguments by name, in host memory: random inputs and poisoned outputs."""
    signature = kernel._definition.signature
    case = completed(kernel, case)
    own = _authors_inputs(kernel, case, rng)
    values = {**case, **own}
    arguments: dict[str, Any] = {}
    for name, annotation in signature.parameters.items():
        if name in signature.tunes:
            continue
        if not isinstance(annotation, TensorAnnotation):
            arguments[name] = _value(name, values)
        elif not annotation.optional or case[name]:
            given = annotation.dtype
            dtype = case[given.name] if isinstance(given, DTypeVar) else given
            if isinstance(dtype, Format):
                arguments[name] = (
                    own_weights(name, own[name], dtype)
                    if name in own
                    else _weights(name, annotation, dtype, values, rng)
                )
            elif name in own:
                is_plain = isinstance(own[name], np.ndarray | list)
                arguments[name] = np.asarray(own[name], dtype.numpy) if is_plain else own[name]
            elif isinstance(annotation, Out):
                arguments[name] = poisoned(_shape(annotation, values), dtype)
            else:
                arguments[name] = random_array(_shape(annotation, values), dtype, rng)
    return arguments | precision_in(case)


def on_device(tensor: HostArray | Array, device: Device, name: str = "the array") -> Array:
    """A dense copy of one of those arguments."""
    return tensor._copy_to(device) if isinstance(tensor, Array) else upload(tensor, device, name)


def own_weights(name: str, given: object, format: Format) -> QuantizedArray:
    if not (isinstance(given, QuantizedArray) and given.dtype is format):
        raise ArgumentError(f"inputs must give {name} in {format.name}, not {shown(given)}")
    return given


def check_rows(name: str, format: Format, shape: tuple[int, ...]) -> None:
    if fault := length_fault(format, shape[-1]):
        raise ArgumentError(f"in this case {name} {fault}")


def _weights(
    name: str, tensor: TensorAnnotation, format: Format, values: Case, rng: np.random.Generator
) -> QuantizedArray:
    check_rows(name, format, shape := _shape(tensor, values))
    if isinstance(tensor, Out):
        words = poisoned((*shape[:-1], format._row_words(shape[-1])), u32)
        return QuantizedArray._of_words(upload(words, NO_DEVICE), format, shape[-1])
    with NO_DEVICE:
        array, decoded = random_weights(format, shape, rng)
    drawn = DrawnWeights._of_words(array._words, format, shape[-1])
    drawn.values = decoded
    return drawn


def _authors_inputs(kernel: Kernel, case: Case, rng: np.random.Generator) -> Mapping[str, Any]:
    if kernel._cases is None or kernel._cases.inputs is None:
        return {}
    own = call_with(kernel._cases.inputs, case, rng)
    if not isinstance(own, Mapping):
        raise ArgumentError(f"inputs must return a dict of arguments, not {shown(own)}")
    for name in own.keys() - kernel._definition.signature.parameters.keys():
        raise ArgumentError(f"inputs returned {name}, but {kernel._name} has no such parameter")
    return own


def _value(name: str, values: Case) -> Any:
    if name not in values:
        raise ArgumentError(f"the case gives no value for {name}")
    return values[name]


def _shape(tensor: TensorAnnotation, values: Case) -> tuple[int, ...]:
    shape: list[int] = []
    for axis in tensor.shape:
        if isinstance(axis, Batch) and isinstance(values.get(axis._dim.name), tuple):
            shape += values[axis._dim.name]
        elif (size := _size(axis._dim if isinstance(axis, Batch) else axis, values)) >= 0:
            shape.append(size)
        else:
            raise ArgumentError(f"the case makes {axis} negative")
    return tuple(shape)


def _size(axis: Axis | int, values: Case) -> int:
    names = [dim.name for dim in axis._dims()] if isinstance(axis, Axis) else []
    try:
        return size_of(axis, {name: int(np.prod(_value(name, values))) for name in names})
    except ZeroDivisionError:
        raise ArgumentError(f"the case makes {axis} divide by zero") from None


def random_array(shape: tuple[int, ...], dtype: DType, rng: np.random.Generator) -> HostArray:
    """Standard normal floats, or integers that any 8-bit dtype of the same sign holds."""
    count = min(math.prod(shape), _POOL)
    pool: HostArray
    if dtype.kind == "float":
        pool = rng.standard_normal(count, np.float32)
    else:
        low, high = {"int": (-128, 128), "uint": (0, 256), "bool": (0, 2)}[dtype.kind]
        pool = rng.integers(low, high, count)
    return np.resize(pool.astype(dtype.numpy), shape)


def poisoned(shape: tuple[int, ...], dtype: DType) -> HostArray:
    """NaNs, or integers that a kernel is unlikely to make."""
    if dtype.kind == "float":
        return np.full(shape, math.nan, dtype.numpy)
    pattern = np.full(dtype.numpy.itemsize, _POISON_BYTE, np.uint8)
    return np.full(shape, True if dtype.kind == "bool" else pattern.view(dtype.numpy)[0])
