"""Runs an op's steps in the interpreter, as the runtime would on a device."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._core.definition import Definition
from .._core.errors import ArgumentError, CompileError
from .._core.formats import Format
from .._core.signature import Settings, combinations
from .._interpreter.calls import Call, check_size
from .._interpreter.launch import made_outputs, stage_tensors
from .._interpreter.numerics import Values
from .._interpreter.tensors import Memory
from .._interpreter.tensors import View as Slice
from .._language.captured.reads import Reads
from .._runtime.array import Array, upload
from .._runtime.launch import Arguments
from .._runtime.no_device import NO_DEVICE
from .._runtime.quantised_array import QuantizedArray
from .paths import Path
from .sizes import Int, Size, evaluate
from .steps import Argument, FloatScalar
from .trace import checks_of, trace_paths
from .views import View


def launch(op: Definition, constants: Settings, arguments: Arguments) -> list[Array | Values]:
    """Runs an op at its first `Tune` values, and returns the outputs that were left out."""
    paths = trace_paths(op, constants, next(combinations(op.tunes)), Reads())
    staging = stage_tensors(op, arguments)
    call = Call(op, constants, staging.arrays, arguments)
    memories = {name: Memory(name, array) for name, array in (staging.arrays | call.made).items()}
    flat = {name: upload(memory.data, NO_DEVICE) for name, memory in memories.items()}
    for name, other, is_same in staging.overlaps():
        call.check_overlap(name, other, is_same, {name, other} in map(set, paths[0].aliases))
        flat[other] = flat[name]

    for slices in call.dispatches(memories):
        _Run(op, call, slices, flat).run(paths)
    for name, memory in memories.items():
        if call.tensors[name]._role != "in":
            result = flat[name]._view(memory.array.shape, memory.strides, memory.offset)
            memory.array[...] = result.numpy()
    staging.commit()
    return made_outputs(call, arguments)


class _Run:
    """One slice of a call."""

    def __init__(
        self, op: Definition, call: Call, slices: Mapping[str, Slice], flat: Mapping[str, Array]
    ) -> None:
        self._op, self._call = op, call
        self._sources = {name: (flat[name], view.offset) for name, view in slices.items()}
        self._strides = {
            f"stride({name}, {axis})": stride
            for name, view in slices.items()
            for axis, stride in enumerate(view.strides)
        }

    def run(self, paths: list[Path]) -> None:
        for condition, message in checks_of(paths):
            if not self._evaluate(Size(condition)):
                raise self._call.refusal(message)
        path = next(path for path in paths if all(map(self._evaluate, path.rules)))
        for view in path.scratch:
            shape = [self._evaluate(size) for size in view.shape]
            if min(shape, default=0) < 0:
                raise self._call.refusal(f"{view._source} would have the shape {shape}")
            check_size(self._op, view._source, shape)
            # All ones is NaN in every float dtype, so a read of what nothing wrote shows.
            unset = np.full(math.prod(shape) * view.dtype.numpy.itemsize, 255, np.uint8)
            self._sources[view._source] = upload(unset.view(view.dtype.numpy), NO_DEVICE), 0
        for number, step in enumerate(path.steps, 1):
            arguments = {name: self._argument(value) for name, value in step.arguments.items()}
            for name, listed in step.callee._definition.signature.consts.items():
                if isinstance(listed[0], bool) and arguments[name] in (0, 1):
                    arguments[name] = bool(arguments[name])
            try:
                step.callee._interpret(**arguments)
            except ArgumentError as error:
                raise self._call.refusal(f"step {number}: {error}") from None
            except CompileError as error:
                error._spans += step.place
                raise

    def _argument(self, value: Argument) -> object:
        if isinstance(value, View):
            array, start = self._sources[value._source]
            shape, strides = ([*map(self._evaluate, n)] for n in (value.shape, value._strides))
            offset = start + self._evaluate(value._offset) if all(shape) else 0
            kind = QuantizedArray if isinstance(value.dtype, Format) else Array
            return kind(array._device, array._buffer, value.dtype, shape, strides, offset)
        if isinstance(value, FloatScalar):
            dtype: Any = self._op.signature.parameters[value._name]
            with np.errstate(over="ignore"):
                return float(dtype.numpy.type(self._call.values[value._name]))
        return self._evaluate(value) if isinstance(value, Size) else value

    def _evaluate(self, size: Int) -> int:
        text = str(size)
        for stride, value in self._strides.items():
            text = text.replace(stride, f"({value})")
        try:
            return evaluate(Size(text), self._call.values)
        except ZeroDivisionError:
            raise self._call.refusal(f"{size} divides by zero") from None
