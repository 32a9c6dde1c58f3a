"""Traces a kernel, at one setting of its dtypes, consts and tuning, to one `iron.kernel` op."""

from collections.abc import Mapping

from .._annotations import Dim, DTypeVar, SettingAnnotation, TensorAnnotation
from .._compiler import Operation, Value
from .._dtypes import BY_NAME, DType
from .._errors import CompileError
from .._language.values import Tensor, Tile
from .._signature import Settings
from . import mlir_text
from .definition import Definition
from .expressions import Trace
from .ir import Module
from .ir_builder import IRBuilder
from .observer import Observer
from .statements import FunctionWalk

type _Passed = TensorAnnotation | DType
"""A parameter that is passed at run time."""


def trace(
    module: Module, kernel: Definition, constants: Settings, tuning: Settings, observer: Observer
) -> Operation:
    """Appends the op to the module, and verifies it."""
    signature, span = kernel.signature, kernel.source.span(kernel.source.definition)
    dtypes = {var: BY_NAME[str(constants[name])] for name, var in signature.dtype_vars.items()}
    passed = {
        name: annotation
        for name, annotation in signature.parameters.items()
        if not isinstance(annotation, SettingAnnotation)
    }

    body = module.handle.new_block([_type(annotation, dtypes) for annotation in passed.values()])
    dims = {dim.name for dim in signature.dims}
    builder = observer.builder_type()(module, body, (span,), dims, kernel.threads, kernel.simd)
    arguments: dict[str, object] = {name: constants[name] for name in signature.consts}
    arguments.update(tuning)
    for (name, annotation), value in zip(passed.items(), body.arguments(), strict=True):
        arguments[name] = _argument(builder, name, annotation, value, dtypes)
    try:
        with builder.activated():
            observer.start(arguments)
            FunctionWalk(Trace(builder, dtypes, observer), kernel.source, arguments).run()
            builder.end_kernel()
    except RecursionError:
        raise CompileError("this kernel nests deeper than Python's stack allows")._at(
            span
        ) from None

    attributes = {
        "entry": mlir_text.string(kernel.name),
        "parameters": mlir_text.array(_parameter(*item) for item in passed.items()),
    }
    for key, values in (("constants", constants), ("tuning", tuning), ("choices", kernel.choices)):
        if values:
            attributes[key] = mlir_text.settings(values)
    for key, count in (("threads", kernel.threads), ("simd", kernel.simd)):
        if count:
            attributes[key] = str(count)
    op = module.append(module.handle.body(), (span,), "iron.kernel", [], [], attributes, [body])
    if not op.verify():
        raise module.failure(span)
    return op


def _dtype(tensor: TensorAnnotation, dtypes: Mapping[DTypeVar, DType]) -> DType:
    return dtypes[tensor.dtype] if isinstance(tensor.dtype, DTypeVar) else tensor.dtype


def _type(annotation: _Passed, dtypes: Mapping[DTypeVar, DType]) -> str:
    if isinstance(annotation, DType):
        return mlir_text.value_type(annotation)
    return mlir_text.tensor_type(_dtype(annotation, dtypes), len(annotation.shape))


def _argument(
    builder: IRBuilder,
    name: str,
    annotation: _Passed,
    value: Value,
    dtypes: Mapping[DTypeVar, DType],
) -> Tile | Tensor:
    if isinstance(annotation, DType):
        return Tile(value, annotation)
    shape = tuple(builder.dimension(a.name) if isinstance(a, Dim) else a for a in annotation.shape)
    return Tensor(value, name, annotation.role, _dtype(annotation, dtypes), shape)


def _parameter(name: str, annotation: _Passed) -> str:
    dtype: DType | DTypeVar
    if isinstance(annotation, DType):
        role, dtype, axes = "scalar", annotation, []
    else:
        role, dtype, axes = annotation.role, annotation.dtype, list(map(str, annotation.shape))
    type_says_all = isinstance(dtype, DType) and dtype.kind in ("float", "int")
    fields = (
        role,
        mlir_text.string(name),
        mlir_text.array(map(mlir_text.string, axes)),
        mlir_text.string("" if type_says_all else dtype.name),
    )
    return f"#iron.parameter<{', '.join(fields)}>"
