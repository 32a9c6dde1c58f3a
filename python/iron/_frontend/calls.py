"""Calls from a kernel to anything but an `@iron.func`."""

import builtins
import dataclasses
import functools
import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from types import FunctionType
from typing import Any

from .. import _language
from .._core import advice
from .._core.dtypes import DType
from .._core.errors import CompileError
from .._core.function import Function
from .._language import maths
from .._language.builder import builder, is_in_kernel
from .._language.captured.frozen import is_frozen
from .._language.captured.reads import current_guards
from .._language.symbolic import EndsWalk, settle
from .._language.values import Tensor, Tile, describe, is_run_time
from . import limits
from .ranges import Range, make_range

ITERATORS: tuple[object, ...] = (enumerate, zip, reversed)
_LIBRARIES = ("numpy", "scipy", "torch", "triton", "jax")
_CONVERSIONS: dict[object, str] = {int: "iron.i32", float: "iron.f32", bool: "iron.bool"}


def call(callee: object, args: Sequence[object], kwargs: Mapping[str, object]) -> object:
    if isinstance(callee, Function):
        raise CompileError(
            f"a kernel cannot call the kernel {callee._name}",
            "move the shared part into an @iron.func, or call both from an @iron.op",
        )
    if isinstance(callee, DType):
        raise CompileError(
            "a dtype cannot be called", f"write x.astype({callee}) or iron.full((), 1, {callee})"
        )
    if not callable(callee):
        raise CompileError(f"cannot call {describe(callee)}")
    if callee is range and not kwargs:
        return make_range(*args)
    if is_in_language(callee):
        bind(callee, args, kwargs)
        return at_compile_time(callee, *args, **kwargs)
    if callee is reversed and len(args) == 1 and isinstance(args[0], Range):
        return dataclasses.replace(args[0], is_reversed=not args[0].is_reversed)
    args = [as_python(arg) for arg in args]
    if callee in ITERATORS and not any(isinstance(arg, Tile | Tensor) for arg in args):
        return at_compile_time(limits.gathered, callee, *args, **kwargs)

    name = getattr(callee, "__name__", describe(callee))
    if not is_run_time([*args, *kwargs.values()]):
        if is_run_time(result := at_compile_time(callee, *args, **kwargs)):
            raise CompileError(f"{name} cannot return a run-time value", *_notes(callee, name))
        return result
    if not kwargs and (result := _call_builtin(callee, args)) is not None:
        return result
    raise CompileError(f"{name} cannot take a run-time value", *_notes(callee, name))


def as_python(value: object) -> object:
    """A range as Python's own, for anything but a loop over it."""
    if isinstance(value, Range):
        if value.constant is None:
            raise CompileError(
                "a range with run-time bounds can only be looped over, or reversed",
                "write for i in range(...), and work out the rest from i",
            )
        value = value.constant
    if isinstance(value, range):
        limits.check_length(len(value[: limits.MAX_LENGTH + 1]))
    return value


def counterpart(name: str) -> list[str]:
    """A note of what Iron has for another library's function."""
    if name in sys.modules["iron"].__all__:
        return [f"write iron.{name}"]
    return advice.for_function(name)


def at_compile_time(function: Callable[..., object], /, *args: Any, **kwargs: Any) -> object:
    """Runs the author's Python, whose exceptions are the author's errors.

    All that a walk learns of a Python object must come through here, so that each call checks it.
    """
    settle(*args, *kwargs.values())
    before = _op_count()
    try:
        result = function(*args, **kwargs)
    except (CompileError, RecursionError, EndsWalk):
        raise
    except Exception as error:
        raise CompileError(f"{type(error).__name__}: {error}") from None
    inputs = (function, *args, *kwargs.values())
    if _op_count() != before or is_in_language(function):
        current_guards().watch_operands(inputs)
    elif not is_frozen((*inputs, result)):
        current_guards().add_repeat(function, args, kwargs, result)
    return result


def _op_count() -> int:
    return builder().op_count if is_in_kernel() else 0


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
            f"wrong call of {name}: {error}",
            f"it takes ({', '.join(signature.parameters)})",
            *advice.for_keywords(key for key in kwargs if key not in signature.parameters),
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
    if callee in (len, tuple, list) and len(args) == 1 and isinstance(args[0], tuple):
        return len(args[0]) if callee is len else args[0]
    are_scalars = not any(isinstance(arg, Tile) and arg.shape for arg in args)
    if (callee is min or callee is max) and len(args) > 1 and are_scalars:
        return functools.reduce(maths.minimum if callee is min else maths.maximum, args)
    return None


def _notes(callee: object, name: str) -> list[str]:
    if isinstance(callee, type) and callee in _CONVERSIONS:
        return [f"convert it with .astype({_CONVERSIONS[callee]})"]
    if callee is min or callee is max:
        return [f"iron.{name}imum compares two tiles element by element"]
    if isinstance(callee, FunctionType) and not str(callee.__module__).startswith(_LIBRARIES):
        return [f"decorate {name} with @iron.func"]
    return ["write .shape[0]"] if callee is len else counterpart(name)
