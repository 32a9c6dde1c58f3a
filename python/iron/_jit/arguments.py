"""Matches a call's arguments to a signature, as far as is needed to know what to compile.

The runtime checks the rest, for Python as for C.
"""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np

from .._core.annotations import (
    Choice,
    Const,
    DTypeVar,
    Out,
    TensorAnnotation,
    option_of,
    setting_of,
)
from .._core.arguments import choose, name_arguments, wrong_call
from .._core.axes import Dim
from .._core.dtypes import DType, from_numpy
from .._core.errors import ArgumentError, shown
from .._core.formats import Format
from .._core.precision import PRECISION, precision_in
from .._core.signature import Default, Settings, Signature
from .._runtime.array import Array, as_host_array
from .._runtime.dlpack import note_write


def bind(
    kernel: str, signature: Signature, args: Sequence[object], kwargs: Mapping[str, object]
) -> dict[str, object]:
    """Names each argument, and checks that it is of the right kind. Every const gets a value."""
    given = name_arguments(kernel, signature, args, kwargs)
    arguments: dict[str, object] = {}
    for name in signature.accepted:
        annotation, value = signature.parameters.get(name), given.get(name)
        if annotation is None:
            if value is not None:
                arguments[name] = _dtype_option(signature, name, value)
        elif isinstance(annotation, Const):
            listed = signature.consts[name]
            is_given = name in given and (value is not None or annotation._lists_helpers)
            arguments[name] = choose(name, value, annotation, listed) if is_given else listed[0]
        elif value is not None and isinstance(annotation, TensorAnnotation):
            arguments[name] = _as_array(name, value)
            if annotation._role != "in":
                note_write(value)
        elif value is not None:
            arguments[name] = value
        elif name in signature.defaults:
            arguments[name] = _default(signature, signature.defaults[name], arguments)
        elif not isinstance(annotation, Out) and name not in signature.options:
            raise wrong_call(kernel, signature, f"is missing {name}")
    return arguments | precision_in(given) if PRECISION in given else arguments


def _default(signature: Signature, default: Default, arguments: Mapping[str, Any]) -> float:
    sizes = []
    for name, axis in signature.axes_behind(default):
        _check_rank(name, signature.tensors[name], arguments[name].shape)
        sizes.append(arguments[name].shape[axis])
    return default(*sizes) if callable(default) else default


def constants_of(signature: Signature, arguments: Mapping[str, object]) -> Settings:
    """What a call fixes at compile time."""
    found: dict[str, Choice] = {}
    holders: dict[str, str] = {}

    def note(variable: str, value: Choice, holder: str) -> None:
        text = setting_of(value)
        if (first := found.setdefault(variable, value)) != value:
            other = "another format of that name" if setting_of(first) == text else text
            raise ArgumentError(
                f"{variable} is {setting_of(first)} in {holders[variable]} and {other} in {holder}"
            )
        holders.setdefault(variable, holder)
        if not signature.allows(variable, value):
            subject = f"{variable} in {holder}" if isinstance(value, int) else holder
            rule = "must be" if subject == variable else f"{variable} is"
            is_namesake = text in map(setting_of, signature.options[variable])
            raise ArgumentError(
                f"{subject} is {'another format named ' * is_namesake}{text}, "
                f"but {rule} one of {signature.listing(variable)}"
            )

    for name in signature.dtype_vars.keys() & arguments.keys():
        note(name, cast(Choice, arguments[name]), name)
    for name, tensor in signature.tensors.items():
        array = arguments.get(name)
        if tensor.optional:
            found[name] = array is not None
            if found[name] not in signature.options[name]:
                raise ArgumentError(f"this export {'takes no' if found[name] else 'needs'} {name}")
        if not isinstance(array, Array | np.ndarray):
            continue
        if isinstance(tensor.dtype, DTypeVar):
            dtype = array.dtype if isinstance(array, Array) else from_numpy(array.dtype, name)
            note(tensor.dtype.name, option_of(dtype), name)
        elif isinstance(array.dtype, Format) and array.dtype is not tensor.dtype:
            # The runtime would know it only by its name.
            other = "another format named " * (array.dtype.name == tensor.dtype.name)
            raise ArgumentError(
                f"{name} must be {tensor.dtype.name}, but is {other}{array.dtype.name}"
            )
        for index, axis in enumerate(tensor.shape):
            if isinstance(axis, Dim) and axis.values:
                _check_rank(name, tensor, array.shape)
                note(axis.name, array.shape[index - len(tensor.shape)], name)

    for name, var in signature.dtype_vars.items():
        if var._default and name not in found and var._default.name in found:
            followed = found[var._default.name]
            decoded = "f32" if isinstance(followed, Format) else followed
            note(name, decoded, f"{name}, following {var._default},")
    found.update((name, cast(Choice, arguments[name])) for name in signature.consts)
    if len(found) < len(signature.options):
        found.update(signature.unbound(found))
        for name, tensor in signature.tensors.items():
            missing = [v for v in tensor._binds() if v in signature.options and v not in found]
            if missing and not tensor.optional:
                raise ArgumentError(
                    f"{name} cannot be left out, since no other tensor gives {missing[0]}"
                )
    constants = {name: found[name] for name in signature.options}
    if tie := signature.broken_tie(constants):
        own, other = tie
        mixing = ""
        if signature.dtype_vars[own]._may_be_narrower:
            mixing = f", or {other} is f32" + " and the export names both" * (
                signature.mixes is not None
            )
        raise ArgumentError(
            f"{other} is {found[other]} in {holders[other]} and {found[own]} in {holders[own]}, "
            f"which must be the same unless it is quantised{mixing}"
        )
    return constants | precision_in(arguments) if PRECISION in arguments else constants


def _dtype_option(signature: Signature, name: str, value: object) -> Choice:
    """Takes Iron's dtypes and formats, their names, and NumPy's dtypes."""
    if isinstance(value, DType):
        return option_of(value)
    if isinstance(value, str):
        try:
            return signature.option(name, value)
        except LookupError:
            return value
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return from_numpy(np.dtype(value), name).name
    raise ArgumentError(f"{name} must be a dtype, such as iron.f32, not {shown(value)}")


def _check_rank(name: str, tensor: TensorAnnotation, shape: Sequence[int]) -> None:
    if not tensor._takes_rank(len(shape)):
        raise ArgumentError(
            f"{name} must have shape {list(tensor.shape)}, but has shape {list(shape)}"
        )


def _as_array(name: str, value: object) -> object:
    array = value if isinstance(value, Array) else as_host_array(value, name)
    if array is None:
        raise ArgumentError(
            f"{name} must be a NumPy array or an array from iron.asarray, "
            f"not {type(value).__name__}"
        )
    return array
