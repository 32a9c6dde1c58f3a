"""`iron.export`: which entries a bundle gets, and for what."""

import dataclasses
import sys
from collections.abc import Mapping
from types import FrameType

from .._core.advice import suggestion
from .._core.annotations import Choice, SettingAnnotation, distinct, find_choice, setting_of
from .._core.axes import checked_name
from .._core.definition import Definition
from .._core.errors import ArgumentError, CompileError, shown
from .._core.precision import ALWAYS_FAST, EXACT, FAST, PRECISION
from .._core.signature import check_count
from .._core.source import blames_caller
from .kernel import Kernel

_EXPORTS = "__iron_exports__"


@blames_caller
def export(kernel: Kernel, /, name: str | None = None, **values: object) -> Kernel:
    """Makes `iron build` build this kernel or op, under `name`, and for only the given values.

    Each keyword names a dtype variable, a `Const`, a `Tune`, a dimension with values or an optional
    tensor, and gives one value or a list. A quantised format may be given by its name.
    `precision="fast"` adds the fast variants, and an op's `"always_fast"` leaves out the steps of
    exact calls too. The narrowed kernel is returned.
    """
    if not isinstance(kernel, Kernel):
        raise CompileError(f"iron.export takes a kernel or an op, not {shown(kernel)}")
    old = kernel._definition
    if isinstance(precision := values.get(PRECISION), str) and precision == ALWAYS_FAST:
        if not old.is_op:
            raise CompileError(f"{old.name} is a kernel, and only an op can be {ALWAYS_FAST}")
        old, values[PRECISION] = dataclasses.replace(old, is_always_fast=True), FAST
    narrowed = {key: _narrowed(old, key, given) for key, given in values.items()}
    tunes = {key: narrowed.pop(key, listed) for key, listed in old.tunes.items()}
    signature = old.signature.narrowed(narrowed)
    check_count("exported values", signature.free_options(signature.options))
    if not any(True for _ in signature.settings()):
        raise CompileError(
            f"no call of {old.name} has these values",
            *(
                f"{var} must be the same as {var._dense_as}, or a quantised format"
                if var._dense_as
                else f'list the formats to build, as in {var}=["q4_0"]'
                for var in signature.dtype_vars.values()
                if var._dense_as or not signature.options[var.name]
            ),
        )
    name = old.name if name is None else checked_name(name, "an entry")
    exported = kernel._with(dataclasses.replace(old, name=name, signature=signature, tunes=tunes))

    # It belongs to the file that is being run, even if a function from elsewhere made the call.
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    if frame:
        frame.f_globals.setdefault(_EXPORTS, []).append(exported)
    return exported


def exports_of(module: Mapping[str, object]) -> list[Kernel]:
    exports = module.get(_EXPORTS)
    return exports if isinstance(exports, list) else []


def _narrowed(kernel: Definition, key: str, given: object) -> tuple[Choice, ...]:
    options = {**kernel.signature.options, **kernel.tunes}
    if key == PRECISION:
        options = {PRECISION: (EXACT, FAST)}
    if key not in options:
        raise CompileError(
            f"{kernel.name} has nothing named {key} to narrow",
            *suggestion(key, options),
            f"it has {', '.join(options)}" if options else "it is compiled in only one way",
        )
    values = given if isinstance(given, list | tuple) else [given]
    if not values:
        raise CompileError(f"{key} lists no values")
    annotation = kernel.signature.parameters.get(key)
    any_helper = isinstance(annotation, SettingAnnotation) and annotation._lists_helpers
    is_dtype = key in kernel.signature.dtype_vars
    try:
        if is_dtype:
            return distinct([kernel.signature.option(key, value) for value in values])
        return distinct([find_choice(v, options[key], any_helper=any_helper) for v in values])
    except ArgumentError as error:
        raise CompileError(f"{key}: {error}") from None
    except LookupError as error:
        names = (str(setting_of(option)) for option in options[key])
        is_listed = is_dtype or key in kernel.signature.dims
        listed = kernel.signature.listing(key) if is_listed else ", ".join(names)
        raise CompileError(
            f"{key} cannot be {shown(error.args[0])}", f"{kernel.name} lists {listed}"
        ) from None
