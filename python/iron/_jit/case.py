"""A case: the sizes and settings of one call, by name."""

import ast
import inspect
import traceback
from collections.abc import Callable, Mapping
from typing import Any

from .._core.advice import suggestion
from .._core.annotations import Const, dtype_of_option, setting_of
from .._core.arguments import choose
from .._core.axes import MAX_INDEX, Batch
from .._core.cases import Case
from .._core.dtypes import BY_NAME, DType
from .._core.errors import ArgumentError, Error, shown
from .._core.function import Func
from .._core.precision import PRECISION, checked_precision
from .._core.signature import Signature
from .kernel import Kernel


def parse_case(text: str) -> Case:
    """Reads "M=512,N=4096,T=f16,bias=True". Leading axes are written "M=2x8"."""
    case: dict[str, object] = {}
    for item in text.split(","):
        name, _, value = (part.strip() for part in item.partition("="))
        if not name.isidentifier() or not value:
            raise ArgumentError(f"{text!r} is not a list of settings, such as M=512,N=4096,T=f16")
        if name in case:
            raise ArgumentError(f"{text!r} sets {name} twice")
        case[name] = _parsed(value)
    return case


def _parsed(text: str) -> object:
    if len(sizes := text.split("x")) > 1 and all(size.isdecimal() for size in sizes):
        return tuple(map(int, sizes))
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return BY_NAME.get(text, text)


def label(case: Case) -> str:
    """The text that `parse_case` reads."""
    return ",".join(
        f"{name}={'x'.join(map(str, value)) if isinstance(value, tuple) else setting_of(value)}"
        for name, value in case.items()
    )


def names_of(signature: Signature) -> list[str]:
    """All that a case may set."""
    scalars = [name for name, kind in signature.parameters.items() if isinstance(kind, DType)]
    return [*dict.fromkeys([*signature.options, *signature.dims, *scalars, PRECISION])]


def completed(kernel: Kernel, case: Case) -> Case:
    """Checks a case, and adds the settings that it leaves out. Dtype variables become dtypes."""
    signature = kernel._definition.signature
    names = names_of(signature)
    for name in case:
        if name not in names:
            notes = [*suggestion(str(name), names), f"a case may set {', '.join(names)}"]
            raise ArgumentError(f"{kernel._name} has nothing named {name}; {'; '.join(notes)}")
    defaults = {
        name: False not in listed if name in signature.tensors else listed[0]
        for name, listed in signature.options.items()
        if listed
    }
    flags = {flag: True for flag, scalar in signature.flagged.items() if case.get(scalar)}
    given = defaults | flags | dict(case)
    for name, usual in signature.usual.items():
        if isinstance(usual, str) and name not in case:
            given[name] = given[usual]
    for name, variable in signature.dtype_vars.items():
        if name in case:
            _checked(signature, name, case[name])  # Before a later variable follows it.
        elif variable._default:
            followed = given[variable._default.name]
            given[name] = followed if setting_of(followed) in BY_NAME else "f32"
        elif variable._dense_as:
            dense = setting_of(given[variable._dense_as.name])
            given[name] = dense if signature.allows(name, dense) else given[name]
        elif name not in given:
            raise ArgumentError(f"the case gives no format for {name}, such as {name}=q4_0")
    whole: dict[str, Any] = {n: _checked(signature, n, given[n]) for n in names if n in given}
    for name, default in signature.defaults.items():
        if not callable(default):
            whole.setdefault(name, default)
        elif inspect.signature(default).parameters.keys() <= whole.keys():
            whole.setdefault(name, call_with(default, whole))
    if tie := signature.broken_tie(whole):
        raise ArgumentError(f"{tie[0]} must be the same as {tie[1]}, or a quantised format")
    return whole


def _checked(signature: Signature, name: str, value: object) -> object:
    if name == PRECISION:
        return checked_precision(value)
    annotation = signature.parameters.get(name)
    if isinstance(annotation, Const):
        return choose(name, value, annotation, signature.consts[name])
    if name in signature.options:
        try:
            choice = signature.option(name, value)
        except LookupError:
            allowed = signature.listing(name)
            raise ArgumentError(f"{name} is {shown(value)}, but must be one of {allowed}") from None
        return dtype_of_option(choice) if name in signature.dtype_vars else choice
    if annotation is not None:
        if not isinstance(value, int | float):
            raise ArgumentError(f"the scalar {name} must be a number, not {shown(value)}")
        return value
    is_batch = any(Batch(signature.dims[name]) in t.shape for t in signature.tensors.values())
    sizes = value if is_batch and isinstance(value, tuple) else (value,)
    if not all(type(size) is int and 0 <= size <= MAX_INDEX for size in sizes):
        raise ArgumentError(f"{name} must be a size from 0 to {MAX_INDEX}, not {shown(value)}")
    return value


def call_with(function: Callable[..., Any], values: Mapping[str, object], *first: object) -> Any:
    """Calls an author's function with the values that it asks for. It gets a helper's name."""
    parameters = inspect.signature(function).parameters
    takes_all = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    wanted = {
        name: setting_of(value) if isinstance(value, Func) else value
        for name, value in values.items()
        if takes_all or name in parameters
    }
    try:
        return function(*first, **wanted)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)[1:]
        place = f" at {frames[0].filename}:{frames[0].lineno}" if frames else ""
        name = getattr(function, "__name__", "the function")
        raise Error(f"{name} raised {type(error).__name__}{place}: {error}") from error
