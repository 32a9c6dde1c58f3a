"""Runs an op's steps in the interpreter, as the runtime would on a device."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._core.definition import Definition
from .._core.errors import ArgumentError, CompileError
from .._core.formats import Format
from .._core.precision import without_precision
from .._core.signature import Settings
from .._ir.instance import Instance
from .._language.host.views import View
from .._runtime.array import Array, upload
from .._runtime.launch import Arguments
from .._runtime.no_device import NO_DEVICE
from .._runtime.quantised_array import QuantizedArray
from .calls import Call, check_size
from .launch import made_outputs, stage_tensors
from .numerics import Values
from .op_builder import CallPath
from .tensors import Memory

type _Sources = Mapping[str, tuple[Array, int]]
"""For each tensor, its memory and the place there of its first element."""


def launch_op(op: Definition, constants: Settings, arguments: Arguments) -> list[Array | Values]:
    """Runs an op at its first `Tune` values, and returns the outputs that were left out."""
    instance = Instance(op, constants)
    instance.candidate(0)  # So that a slip on any path is an error, as it is on a device.
    staging = stage_tensors(op, arguments)
    call = Call(op, constants, staging.arrays, arguments)
    memories = {name: Memory(name, array) for name, array in (staging.arrays | call.made).items()}
    slices = list(call.dispatches(memories))
    strides = {name: view.strides for name, view in slices[0].items()}
    path = CallPath(
        op, {**without_precision(constants), **instance.tunings[0]}, call.values, strides
    )

    flat = {name: upload(memory.data, NO_DEVICE) for name, memory in memories.items()}
    for name, other, is_same in staging.overlaps():
        call.check_overlap(name, other, is_same, {name, other} in path.aliases)
        flat[other] = flat[name]
    if path.refusal:
        raise call.refusal(path.refusal)

    for views in slices:
        sources = {name: (flat[name], view.offset) for name, view in views.items()}
        _run(call, path, sources | {name: (_unset(op, v), 0) for name, v in path.scratch.items()})
    for name, memory in memories.items():
        if call.tensors[name]._role != "in":
            result = flat[name]._view(memory.array.shape, memory.strides, memory.offset)
            memory.array[...] = result.numpy()
    staging.commit()
    return made_outputs(call, arguments)


def _unset(op: Definition, scratch: Any) -> Array:
    """All ones is NaN in every float dtype, so a read of what nothing wrote shows."""
    check_size(op, scratch._name, scratch.shape)
    ones = np.full(math.prod(scratch.shape) * scratch.dtype.numpy.itemsize, 255, np.uint8)
    return upload(ones.view(scratch.dtype.numpy), NO_DEVICE)


def _run(call: Call, path: CallPath, sources: _Sources) -> None:
    def as_array(view: Any) -> Array:
        array, start = sources[view._name]
        offset = start + view._offset if all(view.shape) else 0
        kind = QuantizedArray if isinstance(view.dtype, Format) else Array
        return kind(array._device, array._buffer, view.dtype, view.shape, view._strides, offset)

    for number, step in enumerate(path.steps, 1):
        given = {n: as_array(v) if isinstance(v, View) else v for n, v in step.arguments.items()}
        try:
            step.callee._interpret(**given)
        except ArgumentError as error:
            raise call.refusal(f"step {number}: {error}") from None
        except CompileError as error:
            error._spans += step.place
            raise
