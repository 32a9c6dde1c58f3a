"""Traces a kernel, at one setting of its constants and tuning, to one `iron.kernel` op."""

from collections.abc import Container

from .._core.annotations import DTypeVar, SettingAnnotation, TensorAnnotation, setting_of
from .._core.axes import MAX_INDEX
from .._core.definition import Definition
from .._core.dtypes import DType
from .._core.errors import CompileError
from .._core.format_names import FormatNames
from .._core.precision import PRECISION, without_precision
from .._core.signature import Settings
from .._frontend.expressions import Trace
from .._frontend.statements import FunctionWalk
from .._language.axes import size_of
from .._language.values import Tensor, Tile
from . import mlir_text
from .observer import Observer
from .operations import Block, Operation, Value
from .overflow.check import refuse_overflow

type _Passed = TensorAnnotation | DType
"""A parameter that is passed at run time."""


def trace(
    kernel: Definition, constants: Settings, tuning: Settings, observer: Observer
) -> Operation:
    signature, span = kernel.signature, kernel.source.span(kernel.source.definition)
    passed = {
        name: annotation
        for name, annotation in signature.parameters.items()
        if not isinstance(annotation, SettingAnnotation)
    }
    dims = signature.bound(constants) & signature.dims.keys()

    body = Block([_type(annotation, constants) for annotation in passed.values()])
    values = dict(zip(passed, body.arguments, strict=True))
    arguments: dict[str, object] = dict.fromkeys(signature.parameters)
    arguments |= {name: constants[name] for name in signature.consts} | dict(tuning)
    builder = observer.builder_type()(body, (span,), dims, kernel.threads, kernel.simd)
    scalars: dict[str, Tile] = {}
    for name, dtype in passed.items():
        if isinstance(dtype, DType):
            arguments[name] = scalars[name] = Tile(values[name], dtype)
            observer.saw_scalar(name, scalars[name])
    builder.named_values = signature.named_values(constants, arguments)
    try:
        formats = FormatNames(signature.formats(constants)).described()
        with builder.activated():
            for name, tensor in signature.present(constants).items():
                builder.place = (kernel.source.parameter_span(name),)
                arguments[name] = _tensor(name, tensor, values[name], constants)
            builder.place = (span,)
            observer.start(arguments)
            shared = Trace(builder, signature.dtypes(constants), observer)
            FunctionWalk(shared, kernel.source, arguments).run()
            builder.end_kernel()
            is_swizzled = bool(kernel.schedule.get("workgroup_swizzle"))
            refuse_overflow(builder, body, scalars, reads_grid=is_swizzled)
    except CompileError as error:
        raise error._at(*builder.place) from None
    except RecursionError:
        too_deep = CompileError("this kernel nests deeper than Python's stack allows")
        raise too_deep._at(span) from None

    attributes = {
        "entry": mlir_text.string(kernel.name),
        "parameters": mlir_text.array(
            _parameter(*item, signature.consts) for item in passed.items()
        ),
    }
    attributes |= {name: str(value).lower() for name, value in kernel.attributes.items()}
    if kernel.schedule:
        attributes["schedule"] = mlir_text.schedule(kernel.schedule)
    if PRECISION in constants:
        attributes["narrowing"] = "#iron.narrowing<accumulator>"
    for key, group in ("constants", without_precision(constants)), ("tuning", tuning):
        if group:
            attributes[key] = mlir_text.settings({n: setting_of(v) for n, v in group.items()})
    if formats:
        layouts = {each.pop("name"): mlir_text.settings(each) for each in formats}
        attributes["formats"] = mlir_text.dictionary(layouts)
    for key, count in (("threads", kernel.threads), ("simd", kernel.simd)):
        if count:
            attributes[key] = str(count)
    return Block().append((span,), "iron.kernel", [], [], attributes, [body])


def _type(annotation: _Passed, constants: Settings) -> str:
    if isinstance(annotation, DType):
        return mlir_text.value_type(annotation)
    return mlir_text.tensor_type(annotation._dtype_at(constants), len(annotation.shape))


def _tensor(name: str, annotation: TensorAnnotation, value: Value, constants: Settings) -> Tensor:
    shape = tuple(map(size_of, annotation.shape))
    for axis, size in zip(annotation.shape, shape, strict=True):
        if isinstance(size, int) and not 0 <= size <= MAX_INDEX:
            raise CompileError(f"the axis {axis} is {size}, but must be from 0 to {MAX_INDEX}")
    return Tensor(value, name, annotation._role, annotation._dtype_at(constants), shape)


def _parameter(name: str, annotation: _Passed, consts: Container[str]) -> str:
    dtype: DType | DTypeVar
    if isinstance(annotation, DType):
        role, dtype, axes = "scalar", annotation, []
    else:
        role, dtype, axes = annotation._role, annotation.dtype, list(map(str, annotation.shape))
    # A bare name would make the const a dimension, which a caller does not pass.
    axes = [f"{axis} + 0" if axis in consts else axis for axis in axes]
    default = f"={dtype._default}" if isinstance(dtype, DTypeVar) and dtype._default else ""
    type_says_all = isinstance(dtype, DType) and dtype.kind in ("float", "int")
    fields = (
        role,
        mlir_text.string(name),
        mlir_text.array(map(mlir_text.string, axes)),
        mlir_text.string("" if type_says_all else dtype.name + default),
    )
    return f"#iron.parameter<{', '.join(fields)}>"
