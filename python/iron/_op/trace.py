"""Traces an op, at one setting of its constants and tuning, to its paths."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import cast

from .._core.annotations import setting_of
from .._core.axes import Batch
from .._core.definition import Definition
from .._core.dtypes import DType
from .._core.errors import CompileError
from .._core.signature import Settings
from .._core.span import Place
from .._frontend.expressions import Trace
from .._ir.builder import IRBuilder
from .._ir.observer import Observer
from .._language.captured.reads import Reads
from .paths import Path, Refused
from .sizes import Size
from .steps import FloatScalar
from .views import View
from .walk import OpWalk, size_of

_MAX_PATHS = 256


@dataclass
class _Cursor:
    """All that a walk needs of a builder when it makes no IR."""

    place: Place
    noun: str = "an op"
    named_values: Mapping[str, object] = field(default_factory=dict)


def trace_paths(op: Definition, constants: Settings, tuning: Settings, reads: Reads) -> list[Path]:
    """No call can meet the rules of two of them."""
    walk = partial(_trace_paths, op, constants, tuning)
    return reads.record(walk, lambda paths: [path.summary() for path in paths])


def _trace_paths(op: Definition, constants: Settings, tuning: Settings) -> list[Path]:
    paths: list[Path] = []
    choices: list[bool] | None = []
    while choices is not None:
        path, cursor = Path(choices), _Cursor((op.source.span(op.source.definition),))
        try:
            if len(paths) == _MAX_PATHS:
                raise CompileError(
                    f"{op.name} has more than {_MAX_PATHS} paths through its branches",
                    "branches that follow one another multiply; move some into ops of their own",
                )
            _walk(op, {**constants, **tuning}, path, cursor)
        except Refused:
            path.steps.clear()
            path.scratch.clear()
        except CompileError as error:
            raise _named(error._at(*cursor.place), op, {**constants, **tuning}, path) from None
        paths.append(path)
        choices = path.next_choices()
    return paths


def checks_of(paths: list[Path]) -> list[tuple[str, str]]:
    """Every path's, in an order that keeps each path's own."""
    return list(dict.fromkeys((str(c), message) for path in paths for c, message in path.checks))


def _walk(op: Definition, settings: Settings, path: Path, cursor: _Cursor) -> None:
    signature = op.signature
    present = signature.present(settings)
    arguments: dict[str, object] = dict.fromkeys(signature.parameters)
    for name, annotation in signature.parameters.items():
        if isinstance(annotation, DType):
            arguments[name] = FloatScalar(name) if annotation.kind == "float" else Size(name)
        elif name not in signature.tensors:
            arguments[name] = settings[name]
    dims = signature.bound(settings) & signature.dims.keys()
    names = {name: Size(name) for name in dims} | signature.named_values(settings, arguments)
    cursor.named_values = names

    for name, tensor in present.items():
        cursor.place = (op.source.parameter_span(name),)
        dtype = tensor._dtype_at(settings)
        shape = tuple(size_of(a._dim if isinstance(a, Batch) else a, names) for a in tensor.shape)
        strides = tuple(Size(f"stride({name}, {axis})") for axis in range(len(shape)))
        arguments[name] = View(name, tensor._role, dtype, shape, strides, path.require)
    trace = Trace(cast(IRBuilder, cursor), signature.dtypes(settings), Observer())
    OpWalk(trace, op.source, arguments, path).run()

    for name, tensor in present.items():
        if tensor._role == "out" and name not in path.written:
            raise CompileError(
                f"{op.name} never writes its output {name}",
                "pass it to a kernel as an iron.Out, on every path",
            )._at(op.source.parameter_span(name))


def _named(error: CompileError, op: Definition, settings: Settings, path: Path) -> CompileError:
    context = ", ".join(f"{name}={setting_of(value)}" for name, value in settings.items())
    context = f" with {context}" if context else ""
    if path.rules:
        context += f", where {' and '.join(map(str, path.rules))}"
    if context:
        error._notes += (f"while compiling {op.name}{context}",)
    return error
