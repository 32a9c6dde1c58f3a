"""Traces a kernel, at one setting of its constants and tuning, to one `iron.kernel` op."""

from collections.abc import Container

from .._core.annotations import TensorAnnotation
from .._core.axes import MAX_INDEX
from .._core.definition import Definition
from .._core.dtypes import DType
from .._core.errors import CompileError
from .._core.precision import PRECISION
from .._core.signature import Options, Settings, combinations
from .._frontend.expressions import Trace
from .._frontend.settings import Varying
from .._frontend.statements import FunctionWalk
from .._language.axes import size_of
from .._language.symbolic import Settles
from .._language.values import Tensor, Tile
from . import deferral, mlir_text, overflow
from .builder import IRBuilder
from .entries import entry_attributes, new_body
from .observer import Observer
from .operations import Block, Operation, Value


def trace(
    kernel: Definition, constants: Settings, deferred: Options, tuning: Settings, observer: Observer
) -> Operation:
    signature, span = kernel.signature, kernel.source.span(kernel.source.definition)
    widest = {**constants, **dict.fromkeys(deferred, True)}
    dims = signature.bound(widest) & signature.dims.keys()
    deferral.check_tensors(signature.present(widest), deferred)

    body, values = new_body(kernel, constants)
    arguments: dict[str, object] = dict.fromkeys(signature.parameters)
    arguments |= {name: constants.get(name) for name in signature.consts} | dict(tuning)
    builder = observer.builder_type()(body, (span,), dims, kernel.threads, kernel.simd)
    for name, dtype in signature.parameters.items():
        if isinstance(dtype, DType):
            arguments[name] = scalar = Tile(values[name], dtype)
            observer.saw_scalar(name, scalar)
    builder.named_values = signature.named_values(constants, arguments)
    try:
        attributes = entry_attributes(kernel, constants, deferred, tuning)
        attributes |= _kernel_attributes(kernel, constants)
        with builder.activated():
            for name, tensor in signature.present(widest).items():
                builder.place = (kernel.source.parameter_span(name),)
                arguments[name] = _tensor(name, tensor, values[name], constants)
            builder.place = (span,)
            _defer(builder, deferred, signature.tensors, arguments)
            observer.start(arguments)
            shared = Trace(builder, signature.dtypes(constants), observer)
            FunctionWalk(shared, kernel.source, arguments).run()
            builder.end_kernel()
        traced = Block().append((span,), "iron.kernel", [], [], attributes, [body])
        if builder.setting_tests:
            deferral.check_dots(body, builder.setting_tests)
            overflow.check_settings(traced)
    except CompileError as error:
        if deferred:  # If one case can be traced alone, the fault may lie in deferring.
            trace(kernel, {**constants, **next(combinations(deferred))}, {}, tuning, observer)
            raise Settles(builder.last_setting or next(iter(deferred))) from None
        raise error._at(*builder.place) from None
    except RecursionError:
        too_deep = CompileError("this kernel nests deeper than Python's stack allows")
        raise too_deep._at(span) from None
    return traced


def _kernel_attributes(kernel: Definition, constants: Settings) -> dict[str, str]:
    attributes = {name: str(value).lower() for name, value in kernel.attributes.items()}
    if kernel.schedule:
        attributes["schedule"] = mlir_text.schedule(kernel.schedule)
    if kernel.typical:
        ranges = {n: f"array<i64: {least}, {most}>" for n, (least, most) in kernel.typical.items()}
        attributes["iron.typical"] = mlir_text.dictionary(ranges)
    if kernel.divisible:
        origins = {name: origin or "" for name, origin in kernel.divisible.items()}
        attributes["iron.divisible"] = mlir_text.settings(origins)
    if PRECISION in constants:
        attributes["narrowing"] = "#iron.narrowing<accumulator>"
    for key, count in (("threads", kernel.threads), ("simd", kernel.simd)):
        if count:
            attributes[key] = str(count)
    return attributes


def _defer(
    builder: IRBuilder, deferred: Options, tensors: Container[str], arguments: dict[str, object]
) -> None:
    builder.optional_tensors = tensors
    builder.cases = [tuple(way.items()) for way in combinations(deferred)]
    for name in deferred:
        values = {case: dict(case)[name] for case in builder.cases}
        tensor = {case: arguments[name] if value else None for case, value in values.items()}
        arguments[name] = Varying(name, (), _cases=tensor if name in tensors else values)
    builder.named_values = {**builder.named_values, **{name: arguments[name] for name in deferred}}


def _tensor(name: str, annotation: TensorAnnotation, value: Value, constants: Settings) -> Tensor:
    shape = tuple(map(size_of, annotation.shape))
    for axis, size in zip(annotation.shape, shape, strict=True):
        if isinstance(size, int) and not 0 <= size <= MAX_INDEX:
            raise CompileError(f"the axis {axis} is {size}, but must be from 0 to {MAX_INDEX}")
    return Tensor(value, name, annotation._role, annotation._dtype_at(constants), shape)
