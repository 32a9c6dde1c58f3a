"""One interpreted call, from its arguments to its results."""

import contextlib
import itertools
import warnings
from collections.abc import Mapping

import numpy as np

from .._core.definition import Definition
from .._core.dtypes import i32
from .._core.errors import ArgumentError, CompileError
from .._core.signature import Settings
from .._ir import overflow
from .._ir.instance import Instance
from .._language.values import Tensor, Tile
from .._runtime.array import Array, upload
from .._runtime.launch import Arguments
from .._runtime.no_device import NO_DEVICE
from .._runtime.quantised_array import QuantizedArray
from .activation import Activation
from .calls import Call, check_size
from .numerics import Values
from .numpy_builder import Left, NumpyBuilder
from .outline import Outline
from .reports import counted, element
from .rewrite import spans_of
from .staging import Staging
from .tensors import Memory, View
from .values import KnownTensor, known
from .workgroup import Thread, Workgroup


def stage_tensors(kernel: Definition, arguments: Arguments) -> Staging:
    """Checks and stages the arrays among the arguments of a kernel or an op."""
    given = {n: a for n, a in arguments.items() if isinstance(a, Array | np.ndarray)}
    for name, array in given.items():
        if name not in kernel.signature.tensors:
            raise ArgumentError(f"{kernel.name}: {name} must be a value, but got a tensor")
        check_size(kernel, name, array.shape)
    return Staging(given, [n for n in given if kernel.signature.tensors[n]._role != "in"])


def made_outputs(call: Call, arguments: Arguments) -> list[Array | Values]:
    """The outputs that were left out: device arrays if any argument is one."""
    device = next((array._device for array in arguments.values() if isinstance(array, Array)), None)

    def returned(name: str, array: Values) -> Array | Values:
        if name in call.rows:
            return QuantizedArray._of_words(upload(array, device or NO_DEVICE), *call.rows[name])
        return upload(array, device) if device else array

    return [returned(name, array) for name, array in call.made.items()]


def launch(kernel: Definition, constants: Settings, arguments: Arguments) -> list[Array | Values]:
    """Runs a kernel at its first `Tune` values, and returns the outputs that were left out."""
    staging = stage_tensors(kernel, arguments)
    call = Call(kernel, constants, staging.arrays, arguments)
    overlaps = list(staging.overlaps())
    memories = {name: Memory(name, array) for name, array in (staging.arrays | call.made).items()}
    for name, other, is_same in overlaps:
        if is_same:
            memories[other] = memories[name]

    dispatches = list(call.dispatches(memories))
    outline = Outline(call.values, {name: view.strides for name, view in dispatches[0].items()})
    instance = Instance(kernel, constants, outline)
    traced = instance.candidate(0)
    with instance.named_in_errors(0):
        if refusal := overflow.find_refusal(traced, call.values):
            outline.refusals.append(refusal)
    for name, other, is_same in overlaps:
        call.check_overlap(name, other, is_same, {name, other} in outline.aliases)
    if outline.refusals:
        raise call.refusal(outline.refusals[0])

    for views in dispatches:
        _dispatch(kernel, constants, outline, views)
    for name, tensor in call.tensors.items():
        if tensor._role == "out":
            _check_written(kernel, name, memories[name], is_made=name in call.made)
    staging.commit()
    return made_outputs(call, arguments)


def _dispatch(
    kernel: Definition, constants: Settings, outline: Outline, views: Mapping[str, View]
) -> None:
    threads, simd = outline.host.threads, outline.host.simd
    with np.errstate(all="ignore"):
        arguments = {name: _argument(name, outline, views) for name in outline.arguments}
    named_values = kernel.signature.named_values(constants, arguments)
    ordered = [arguments[name] for name in kernel.signature.parameters]
    count = kernel.source.function.__code__.co_argcount
    keywords = dict(list(zip(kernel.signature.parameters, ordered, strict=True))[count:])

    def run(thread: Thread) -> None:
        builder = NumpyBuilder(thread, outline.values, threads, simd)
        builder.named_values = named_values
        function = Activation(kernel.source, outline.types, constants).function()
        with builder.activated(), np.errstate(all="ignore"), contextlib.suppress(Left):
            function(*ordered[:count], **keywords)

    for place in itertools.product(*map(range, outline.grid)):
        Workgroup(place, threads or 1).run(run)


def _argument(name: str, outline: Outline, views: Mapping[str, View]) -> object:
    traced = outline.arguments[name]
    if isinstance(traced, Tile):
        return known(outline.values[name], traced.dtype)
    if not isinstance(traced, Tensor):
        return traced
    axes = zip(traced.shape, views[name].sizes, strict=True)
    shape = tuple(known(size, i32) if isinstance(axis, Tile) else size for axis, size in axes)
    return KnownTensor(views[name], name, traced._role, traced.dtype, shape)


def _check_written(kernel: Definition, name: str, memory: Memory, *, is_made: bool) -> None:
    """A caller's own output keeps its values there, which may be meant, so that only warns."""
    missed = memory.unwritten()
    if not len(missed):
        return
    spans = spans_of(memory.last_write) or [kernel.source.parameter_span(name)]
    message = (
        f"nothing wrote {counted(len(missed), 'element')} of the output {name}, "
        f"from {element(name, missed[0])} to {element(name, missed[-1])}"
    )
    note = "cover it with the grid and the stores, or declare it iron.InOut to keep its old values"
    if is_made:
        raise CompileError(message, note)._at(*spans)
    text = f"{message}\nnote: {note}"
    warnings.warn_explicit(text, RuntimeWarning, spans[0].file, spans[0].line)
