"""Calls from a kernel to anything but an `@iron.func`."""

import builtins
import functools
import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from types import FunctionType
from typing import Any

from .. import _language
from .._dtypes import DType
from .._errors import CompileError
from .._language import maths
from .._language.values import Tile, describe, is_run_time
from .function import Function
from .loops import make_range

_ITERATORS: tuple[object, ...] = (enumerate, zip, reversed)
_CONVERSIONS: dict[object, str] = {int: "iron.i32", float: "iron.f32", bool: "iron.bool"}


def call(callee: object, args: Sequence[object], kwargs: Mapping[str, object]) -> object:
    if isinstance(callee, Function):
        raise CompileError(
            f"a kernel cannot call the kernel {callee._name}",
            "move the shared part into an @iron.func",
        )
    if isinstance(callee, DType):
        raise CompileError(
            "a dtype cannot be called", f"write x.astype({callee}) or iron.full((), 1, {callee})"
        )
    if not callable(callee):
        raise CompileError(f"cannot call {describe(callee)}")
    if callee is print:
        raise CompileError(
            "a kernel cannot print", "IRON_INTERPRET=1 runs it on NumPy, where it can"
        )
    if callee is range and not kwargs:
        return make_range(*args)
    if is_in_language(callee):
        bind(callee, args, kwargs)
        return callee(*args, **kwargs)
    if callee in _ITERATORS and all(isinstance(arg, tuple) for arg in args):
        return at_compile_time(lambda: tuple(callee(*args, **kwargs)))

    name = getattr(callee, "__name__", describe(callee))
    if not is_run_time([*args, *kwargs.values()]):
        if is_run_time(result := at_compile_time(callee, *args, **kwargs)):
            raise CompileError(f"{name} cannot return a run-time value", *_advice(callee, name))
        return result
    if not kwargs and (result := _call_builtin(callee, args)) is not None:
        return result
    raise CompileError(f"{name} cannot take a run-time value", *_advice(callee, name))


def at_compile_time(function: Callable[..., object], /, *args: Any, **kwargs: Any) -> object:
    """Runs the author's Python, whose exceptions are the author's errors."""
    try:
        return function(*args, **kwargs)
    except (CompileError, RecursionError):
        raise
    except Exception as error:
        raise CompileError(f"{type(error).__name__}: {error}") from None


def bind(
    function: Callable[..., object], args: Sequence[object], kwargs: Mapping[str, object]
) -> dict[str, object]:
    """The value of each parameter, defaults included."""
    signature = (
        _signature(function) if inspect.isfunction(function) else inspect.signature(function)
    )
    try:
        bound = signature.bind(*args, **kwargs)
    except TypeError as error:
        name = function.__name__
        raise CompileError(
            f"wrong call of {name}: {error}", f"it takes ({', '.join(signature.parameters)})"
        ) from None
    bound.apply_defaults()
    return dict(bound.arguments)


_signature = functools.lru_cache(maxsize=256)(inspect.signature)


def is_in_language(callee: object) -> bool:
    return str(getattr(callee, "__module__", "")).startswith(_language.__name__)


def _call_builtin(callee: object, args: Sequence[Any]) -> object:
    """Python's builtins that have a meaning for run-time values. None for other calls."""
    if callee is builtins.abs and len(args) == 1:
        return maths.abs(args[0])
    if callee is len and len(args) == 1 and isinstance(args[0], tuple):
        return len(args[0])
    are_scalars = not any(isinstance(arg, Tile) and arg.shape for arg in args)
    if (callee is min or callee is max) and len(args) > 1 and are_scalars:
        return functools.reduce(maths.minimum if callee is min else maths.maximum, args)
    return None


def _advice(callee: object, name: str) -> list[str]:
    if isinstance(callee, type) and callee in _CONVERSIONS:
        return [f"convert it with .astype({_CONVERSIONS[callee]})"]
    if callee is min or callee is max:
        return [f"iron.{name}imum compares two tiles element by element"]
    is_authors = isinstance(callee, FunctionType) and not callee.__module__.startswith("numpy")
    if is_authors:
        return [f"decorate {name} with @iron.func"]
    return [f"write iron.{name}"] if name in sys.modules["iron"].__all__ else []
