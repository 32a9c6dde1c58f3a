"""An op's call of a kernel or another op, checked as far as it can be before the launch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from .._core.annotations import Choice, Const, DTypeVar, TensorAnnotation, option_of, setting_of
from .._core.arguments import choose, name_arguments
from .._core.axes import Dim
from .._core.dtypes import DType
from .._core.errors import ArgumentError, CompileError, shown
from .._core.formats import Format
from .._core.precision import PRECISION, checked_precision
from .._core.signature import Settings, combinations
from .._core.span import Place
from .._jit.kernel import Kernel
from .sizes import Size, as_int
from .views import View


@dataclass(frozen=True)
class FloatScalar:
    """A parameter that an op can only pass on."""

    _name: str

    def __repr__(self) -> str:
        return f"the float scalar {self._name}"


type Argument = View | Size | FloatScalar | Choice


@dataclass(frozen=True)
class Step:
    callee: Kernel
    arguments: Mapping[str, Argument]
    """An absent tensor is left out."""
    settings: Sequence[Settings]
    """Each way in which this call may fix the callee's options."""
    place: Place


def make_step(
    callee: Kernel, args: Sequence[object], kwargs: Mapping[str, object], place: Place
) -> Step:
    name, signature = callee._name, callee._definition.signature
    options = dict(signature.options)
    unsettled = set(signature.open_to_formats)
    arguments: dict[str, Argument] = {}
    try:
        given = name_arguments(name, signature, args, kwargs)
        for key, annotation in signature.parameters.items():
            value = given.get(key)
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
            elif isinstance(annotation, DType):
                if value is None and not callable(default := signature.defaults.get(key)):
                    value = default
                arguments[key] = _scalar(name, key, annotation, value)
        if given.get(PRECISION) is not None:
            arguments[PRECISION] = checked_precision(given[PRECISION])
    except ArgumentError as error:
        raise CompileError(str(error)) from None
    ways = [way for way in combinations(options) if signature.is_possible(way)]
    if not ways and (tie := signature.broken_tie(first := next(combinations(options)))):
        own, other = tie
        raise CompileError(
            f"{name} needs {own} to be quantised or the same as {other}, "
            f"but they are {first[own]} and {first[other]}"
        )
    return Step(callee, arguments, ways, place)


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
