"""Reads a parameter's annotation, and says what is wrong with one that a kernel cannot use."""

import contextlib
import dataclasses
import inspect
import typing
from collections.abc import Mapping
from types import FunctionType, NoneType
from typing import Any

from .annotations import Const, DTypeVar, SettingAnnotation, TensorAnnotation, Tune
from .axes import Dim
from .dtypes import DType
from .errors import CompileError

type Annotation = TensorAnnotation | SettingAnnotation | DType

_SCALARS: dict[object, str] = {int: "iron.i32", float: "iron.f32", bool: "iron.bool"}


def annotation_of(
    parameter: inspect.Parameter, function: FunctionType, enclosing: Mapping[str, Any]
) -> Annotation:
    name, annotation = parameter.name, parameter.annotation
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        raise CompileError("a kernel cannot take *args or **kwargs", "name each parameter")
    if isinstance(annotation, str):
        annotation = _evaluated(annotation, name, function, enclosing)
    match typing.get_args(annotation):
        case [TensorAnnotation() as tensor, other] if other is NoneType:
            annotation = dataclasses.replace(tensor, optional=True)

    is_optional = isinstance(annotation, TensorAnnotation) and annotation.optional
    if parameter.default is not parameter.empty and not (is_optional and parameter.default is None):
        raise CompileError(
            f"{name} cannot have a default, since callers in C would not see it",
            "a Const that a call leaves out takes its first value, an Out is made, and a tensor "
            "annotated with | None is absent",
        )
    if isinstance(annotation, TensorAnnotation | SettingAnnotation | DType):
        return annotation
    raise _unusable(name, annotation)


def _evaluated(text: str, name: str, function: FunctionType, enclosing: Mapping[str, Any]) -> Any:
    """An annotation that Python left as text. It can name any parameter, as in an axis."""
    code = function.__code__
    names = dict(enclosing)
    for free, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):
            names.setdefault(free, cell.cell_contents)
    for parameter in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]:
        if parameter not in function.__globals__:
            names.setdefault(parameter, Dim(parameter))
    try:
        return eval(text, function.__globals__, names)
    except CompileError:
        raise
    except Exception as error:
        raise CompileError(f"cannot evaluate the annotation of {name}: {error}") from None


def _unusable(name: str, annotation: object) -> CompileError:
    if isinstance(annotation, DTypeVar):
        return CompileError(
            f"the scalar {name} needs one dtype, not the dtype variable {annotation}",
            f"take an iron.f32, and convert it with .astype({annotation})",
        )
    if isinstance(annotation, type) and annotation in _SCALARS:
        return CompileError(
            f"the scalar {name} needs a dtype, such as {_SCALARS[annotation]}",
            "for a value that is fixed at compile time, list its values, as in iron.Const[1, 2]",
        )
    if annotation is Const or annotation is Tune:
        return CompileError(
            f"{name} must list its values, as in iron.{annotation.__name__}[128, 64]",
            "a bundle is compiled ahead of time for each of them",
        )
    return CompileError(
        f"{name} needs an annotation that says what it is",
        "write iron.In[iron.f32, M, N] (or Out or InOut) for a tensor, iron.f32 for a scalar, "
        "iron.Const[1, 2] or iron.Tune[64, 32]",
    )
