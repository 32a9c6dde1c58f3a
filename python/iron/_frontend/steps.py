"""An op's call of a kernel or another op, checked as far as it can be before the launch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from .._core.annotations import Choice, Const, DTypeVar, TensorAnnotation, option_of, setting_of
from .._core.arguments import choose, name_arguments
from .._core.axes import Dim
from .._core.definition import Entry
from .._core.dtypes import DType
from .._core.errors import ArgumentError, CompileError, shown
from .._core.formats import Format
from .._core.precision import PRECISION, checked_precision
from .._core.signature import Options, Settings, Signature, combinations
from .._core.span import Place
from .._language.host.sizes import FloatScalar, Size, as_int
from .._language.host.views import View
from .._language.symbolic import Deferred, settle

type Argument = View | Size | FloatScalar | Deferred | Choice


@dataclass(frozen=True)
class Step:
    callee: Entry
    arguments: Mapping[str, Argument]
    """An absent tensor is left out."""
    settings: Sequence[Settings]
    """Each way in which this call may fix the callee's options."""
    place: Place

    def views(self) -> list[tuple[str, str, View]]:
        """Each tensor argument, after the name and the role of the callee's parameter."""
        tensors = self.callee._definition.signature.tensors
        return [(n, tensors[n]._role, v) for n, v in self.arguments.items() if isinstance(v, View)]


def make_step(
    callee: Entry, args: Sequence[object], kwargs: Mapping[str, object], place: Place
) -> Step:
    name, signature = callee._name, callee._definition.signature
    options = dict(signature.options)
    unsettled = set(signature.open_to_formats)
    arguments: dict[str, Argument] = {}
    try:
        given = name_arguments(name, signature, args, kwargs)
        for key, annotation in signature.parameters.items():
            value = given.get(key)
            is_deferred = isinstance(value, Deferred)
            if isinstance(value, Deferred):
                is_repeated = sum(value is other for other in given.values()) > 1
                if is_repeated or not _can_forward(value, key, signature, options):
                    settle(value)
                if value._tensor is None:
                    arguments[key], options[key] = value, value._values
                    continue
                value = value._tensor
            if isinstance(annotation, Const):
                if isinstance(value, Size) and isinstance(options[key][0], int):
                    arguments[key] = value
                    continue
                is_given = key in given and (value is not None or annotation._lists_helpers)
                listed = options[key]
                choice = choose(key, value, annotation, listed) if is_given else listed[0]
                arguments[key], options[key] = choice, (choice,)
            elif isinstance(annotation, TensorAnnotation):
                if isinstance(value, View) and annotation.dtype.name in unsettled:
                    unsettled.remove(annotation.dtype.name)
                    if isinstance(value.dtype, Format):
                        options[annotation.dtype.name] = (value.dtype,)
                if (view := _tensor(name, key, annotation, value, options)) is not None:
                    arguments[key] = view
                if is_deferred:
                    options[key] = (True, False)
            elif isinstance(annotation, DType):
                if value is None and not callable(default := signature.defaults.get(key)):
                    value = default
                arguments[key] = _scalar(name, key, annotation, value)
        if given.get(PRECISION) is not None:
            settle(given[PRECISION])
            arguments[PRECISION] = checked_precision(given[PRECISION])
    except ArgumentError as error:
        raise CompileError(str(error)) from None
    ways = [way for way in signature.usual_ways(options) if signature.is_possible(way)]
    if not ways and (tie := signature.broken_tie(first := next(combinations(options)))):
        own, other = tie
        raise CompileError(
            f"{name} needs {own} to be quantised or the same as {other}, "
            f"but they are {first[own]} and {first[other]}"
        )
    return Step(callee, arguments, ways, place)


def _can_forward(value: Deferred, name: str, signature: Signature, options: Options) -> bool:
    """Whether a callee takes each of its values as it is, with no change to other options."""
    listed = [(type(option), option) for option in options.get(name, ())]
    if not all((type(each), each) in listed for each in value._values):
        return False
    if value._tensor is None or name not in signature.tensors:
        return value._tensor is None and name in signature.consts
    required = (tensor for tensor in signature.tensors.values() if not tensor.optional)
    bound = {each for tensor in required for each in tensor._binds()}
    return bound.issuperset(options.keys() & signature.tensors[name]._binds())


def _tensor(
    callee: str,
    name: str,
    tensor: TensorAnnotation,
    value: object,
    options: dict[str, tuple[Choice, ...]],
) -> View | None:
    """The view, unless the tensor is absent. Narrows `options` by what it settles."""

    def narrow(option: str, found: Choice, problem: str) -> None:
        if found not in options[option]:
            listed = " or ".join(str(setting_of(each)) for each in options[option]) or "quantised"
            raise CompileError(f"{problem}, but {callee} needs {option} to be {listed} here")
        options[option] = (found,)

    if tensor.optional:
        narrow(name, value is not None, f"{name} is {'absent' if value is None else 'given'}")
    if value is None and tensor.optional:
        return None
    if value is None:
        notes = ["in an op, pass every output; iron.scratch(shape, dtype) makes a temporary one"]
        raise CompileError(f"{callee} is missing {name}", *notes[: tensor._role == "out"])
    if not isinstance(value, View):
        raise CompileError(
            f"{name} of {callee} must be a tensor of this op, not {shown(value)}",
            "a bundle holds no data, so make it a parameter",
        )
    if value._role == "in" and tensor._role != "in":
        raise CompileError(
            f"{callee} writes its {name}, but {value} is an iron.In",
            f"declare {value} iron.InOut, or write to iron.scratch(shape, dtype)",
        )
    if isinstance(tensor.dtype, DTypeVar):
        narrow(tensor.dtype.name, option_of(value.dtype), f"{name} is {value.dtype.name}")
    elif tensor.dtype is not value.dtype:
        raise CompileError(
            f"{name} of {callee} must be {tensor.dtype.name}, but is {value.dtype.name}"
        )

    rank = len(tensor.shape)
    mismatch = CompileError(
        f"{name} of {callee} must have shape {list(tensor.shape)}, "
        f"but has shape {list(value.shape)}"
    )
    if value.ndim < rank - 1 if tensor._has_batch else value.ndim != rank:
        raise mismatch
    for axis, size in zip(tensor.shape[::-1], value.shape[::-1], strict=False):
        if isinstance(size, int) and isinstance(axis, int) and size != axis:
            raise mismatch
        if isinstance(size, int) and isinstance(axis, Dim) and axis.values:
            narrow(axis.name, size, f"{axis} is {size} in {name}")
    return value


def _scalar(callee: str, name: str, dtype: DType, value: object) -> Argument:
    if value is None:
        raise CompileError(f"{callee} is missing {name}")
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float | FloatScalar) and dtype.kind == "float":
        if isinstance(value, float) and not np.isfinite(value):
            raise CompileError(f"{name} of {callee} is {value}, but a bundle holds finite floats")
        return value
    if isinstance(value, int | Size):
        return as_int(value, f"{name} of {callee}")
    raise CompileError(f"{name} of {callee} is a scalar of dtype {dtype}, but got {shown(value)}")
