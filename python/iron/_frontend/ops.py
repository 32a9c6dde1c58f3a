"""Follows one path through an op."""

import contextlib

from .._core.definition import Definition
from .._core.dtypes import DType
from .._core.errors import CompileError
from .._core.precision import PRECISION
from .._core.signature import Options, Settings
from .._language.host.sizes import FloatScalar, Size
from .._language.host.views import View
from .._language.symbolic import Deferred
from .expressions import Trace
from .observer import WalkObserver
from .op_builder import OpBuilder, Refused
from .statements import FunctionWalk


def walk_op(op: Definition, settings: Settings, deferred: Options, builder: OpBuilder) -> None:
    """`settings` has the `Tune` values, and all of the op's options that are not `deferred`."""
    builder.place = (op.source.span(op.source.definition),)
    builder.serves_fast_calls, builder.is_always_fast = PRECISION in settings, op.is_always_fast
    try:
        with contextlib.suppress(Refused):
            shared = Trace(builder, op.signature.dtypes(settings), WalkObserver())
            FunctionWalk(shared, op.source, _arguments(op, settings, deferred, builder)).run()
            _check_written(op, _widest(settings, deferred), builder)
    except CompileError as error:
        if builder.rules:
            error._notes += (f"on the path where {', and '.join(map(str, builder.rules))}",)
        raise error._at(*builder.place) from None


def _widest(settings: Settings, deferred: Options) -> Settings:
    """With each deferred tensor present."""
    return {**dict.fromkeys(deferred, True), **settings}


def _check_written(op: Definition, settings: Settings, builder: OpBuilder) -> None:
    for name, tensor in op.signature.present(settings).items():
        if tensor._role == "out" and name not in builder.written:
            raise CompileError(
                f"{op.own_name} never writes its output {name}",
                "pass it to a kernel as an iron.Out, on every path",
            )._at(op.source.parameter_span(name))


def _arguments(
    op: Definition, settings: Settings, deferred: Options, builder: OpBuilder
) -> dict[str, object]:
    signature, widest = op.signature, _widest(settings, deferred)
    arguments: dict[str, object] = dict.fromkeys(signature.parameters)
    for name, annotation in signature.parameters.items():
        if isinstance(annotation, DType):
            is_float = annotation.kind == "float"
            arguments[name] = FloatScalar(name) if is_float else Size("name", (name,))
        elif name not in signature.tensors:
            arguments[name] = Deferred(name, deferred[name]) if name in deferred else settings[name]
    dims = {name: Size("name", (name,)) for name in signature.bound(widest) & signature.dims.keys()}
    builder.named_values = dims | signature.named_values(settings, arguments)

    for name, tensor in signature.present(widest).items():
        builder.place = (op.source.parameter_span(name),)
        shape = tuple(map(builder.size_of, tensor.shape))
        strides = tuple(Size("stride", (name, axis)) for axis in range(len(shape)))
        view = View(name, tensor._role, tensor._dtype_at(settings), shape, strides, builder.require)
        arguments[name] = Deferred(name, deferred[name], view) if name in deferred else view
    return arguments
