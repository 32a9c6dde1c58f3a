"""What a kernel and an op both tell their callers, as IR."""

from collections.abc import Container

from .._core.annotations import DTypeVar, SettingAnnotation, TensorAnnotation, setting_of
from .._core.definition import Definition
from .._core.dtypes import DType
from .._core.format_names import FormatNames
from .._core.precision import without_precision
from .._core.signature import Options, Settings
from . import mlir_text
from .operations import Block, Value

type _Passed = TensorAnnotation | DType
"""A parameter that is passed at run time."""


def new_body(entry: Definition, constants: Settings) -> tuple[Block, dict[str, Value]]:
    """An empty body, and its argument for each parameter that is passed at run time."""
    passed = _passed(entry)
    body = Block([_type(annotation, constants) for annotation in passed.values()])
    return body, dict(zip(passed, body.arguments, strict=True))


def entry_attributes(
    entry: Definition, constants: Settings, deferred: Options, tuning: Settings
) -> dict[str, str]:
    signature, unlisted = entry.signature, _unlisted(entry)
    parameters = (_parameter(*item, signature.consts) for item in _passed(entry).items())
    attributes = {"entry": mlir_text.string(entry.name), "parameters": mlir_text.array(parameters)}
    for key, group in ("constants", without_precision(constants)), ("tuning", tuning):
        if listed := {n: setting_of(value) for n, value in group.items() if n not in unlisted}:
            attributes[key] = mlir_text.settings(listed)
    if deferred:
        lists = {name: [*map(setting_of, values)] for name, values in deferred.items()}
        attributes["specializations"] = mlir_text.setting_lists(lists)
    if formats := FormatNames(signature.formats(constants)).described():
        layouts = {each.pop("name"): mlir_text.settings(each) for each in formats}
        attributes["formats"] = mlir_text.dictionary(layouts)
    writes_all = entry.writes_all({**constants, **dict.fromkeys(deferred, True)})
    flags = {"is_private": entry.is_private, "writes_all": writes_all}
    return attributes | {name: "unit" for name, is_set in flags.items() if is_set}


def _unlisted(entry: Definition) -> set[str]:
    return entry.signature.unlisted() if entry.is_op else set()


def _passed(entry: Definition) -> dict[str, _Passed]:
    unlisted = _unlisted(entry)
    return {
        name: annotation
        for name, annotation in entry.signature.parameters.items()
        if not isinstance(annotation, SettingAnnotation) and name not in unlisted
    }


def _type(annotation: _Passed, constants: Settings) -> str:
    if isinstance(annotation, DType):
        return mlir_text.value_type(annotation)
    return mlir_text.tensor_type(annotation._dtype_at(constants), len(annotation.shape))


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
