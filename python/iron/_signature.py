"""A kernel's parameters, and the settings that it is compiled for."""

import inspect
import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any

from . import _dtypes
from ._annotations import (
    Const,
    Dim,
    DTypeVar,
    Setting,
    SettingAnnotation,
    TensorAnnotation,
    Tune,
)
from ._dtypes import DType
from ._errors import CompileError
from ._source import Source

type Annotation = TensorAnnotation | SettingAnnotation | DType
type Settings = Mapping[str, Setting]

_SCALAR_DTYPES = (_dtypes.f32, _dtypes.i32, _dtypes.u32)
_MAX_COMBINATIONS = 1024


class Signature:
    """Every mapping here is in the order of the parameters."""

    def __init__(self, source: Source, enclosing: Mapping[str, Any]) -> None:
        """`enclosing` holds the local names that annotations written as strings may use."""
        self.parameters: dict[str, Annotation] = {}
        self.tensors: dict[str, TensorAnnotation] = {}
        self.consts: dict[str, tuple[Setting, ...]] = {}
        self.tunes: dict[str, tuple[Setting, ...]] = {}
        self.dtype_vars: dict[str, DTypeVar] = {}
        self.dims: set[Dim] = set()
        declared = inspect.signature(source.function, follow_wrapped=False).parameters
        self._roles = dict.fromkeys(declared, "a parameter")
        for name, parameter in declared.items():
            try:
                self._add(name, _annotation(parameter, source.function.__globals__, enclosing))
            except CompileError as error:
                raise error._at(source.parameter_span(name)) from None

    def settings(self) -> Iterator[Settings]:
        """Each way for a call to fix the dtype variables, as dtype names, and the consts."""
        return combinations(self._options())

    def _options(self) -> dict[str, tuple[Setting, ...]]:
        dtypes = {name: tuple(t.name for t in var.dtypes) for name, var in self.dtype_vars.items()}
        return {**dtypes, **self.consts}

    def _add(self, name: str, annotation: Annotation) -> None:
        self.parameters[name] = annotation
        if isinstance(annotation, Const):
            self.consts[name] = annotation.values
        elif isinstance(annotation, Tune):
            self.tunes[name] = annotation.values
        elif isinstance(annotation, TensorAnnotation):
            self._add_tensor(name, annotation)
        for kind, options in (("Tune values", self.tunes), ("dtypes and consts", self._options())):
            if (count := math.prod(map(len, options.values()))) > _MAX_COMBINATIONS:
                raise CompileError(
                    f"the {kind} make {count} combinations; the limit is {_MAX_COMBINATIONS}"
                )

    def _add_tensor(self, name: str, tensor: TensorAnnotation) -> None:
        self.tensors[name] = tensor
        if isinstance(var := tensor.dtype, DTypeVar):
            self._claim(var.name, "a dtype variable")
            if self.dtype_vars.setdefault(var.name, var) != var:
                raise CompileError(f"two different dtype variables are named {var.name}")
        for axis in tensor.shape:
            if isinstance(axis, Dim):
                self._claim(axis.name, "a dimension")
                self.dims.add(axis)

    def _claim(self, name: str, role: str) -> None:
        """A manifest has one namespace for an entry."""
        if (other := self._roles.setdefault(name, role)) != role:
            raise CompileError(f"{name} names both {role} and {other}", "rename one of them")


def combinations(options: Mapping[str, tuple[Setting, ...]]) -> Iterator[Settings]:
    """In lexicographic order: the last name varies fastest."""
    return (dict(zip(options, row, strict=True)) for row in itertools.product(*options.values()))


def _annotation(
    parameter: inspect.Parameter, module: dict[str, Any], enclosing: Mapping[str, Any]
) -> Annotation:
    name, annotation = parameter.name, parameter.annotation
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        raise CompileError("a kernel cannot take *args or **kwargs", "name each parameter")
    if parameter.default is not parameter.empty:
        raise CompileError(
            f"{name} cannot have a default, since callers in C would not see it",
            "a Const that a call leaves out takes its first value, and an Out is made",
        )
    if isinstance(annotation, str):
        try:
            annotation = eval(annotation, module, enclosing)
        except CompileError:
            raise
        except Exception as error:
            raise CompileError(f"cannot evaluate the annotation of {name}: {error}") from None

    if isinstance(annotation, TensorAnnotation | SettingAnnotation):
        return annotation
    if isinstance(annotation, DType) and annotation in _SCALAR_DTYPES:
        return annotation
    if isinstance(annotation, DType | DTypeVar) or any(annotation is t for t in (int, float, bool)):
        raise CompileError(
            f"the scalar {name} must be iron.f32, iron.i32 or iron.u32",
            "for a value that is fixed at compile time, list its values: iron.Const[False, True]",
        )
    raise CompileError(
        f"{name} needs an annotation that says what it is",
        "write iron.In[iron.f32, M, N] (or Out or InOut) for a tensor, iron.f32 for a scalar, "
        "iron.Const[1, 2] or iron.Tune[64, 32]",
    )
