"""Functions in the kernel language."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from .errors import CompileError
from .source import Source, blames_caller

_runs_directly = ContextVar("iron_runs_directly", default=False)


class Function(ABC):
    """A function whose source is compiled, and never run by Python."""

    def __init__(self, function: Callable[..., object], decorator: str) -> None:
        self._source = Source(function, decorator)
        self._name = function.__name__
        functools.update_wrapper(self, function, updated=())

    @abstractmethod
    def __call__(self, /, *args: object, **kwargs: object) -> object: ...


class Func(Function):
    """A helper, made by `@iron.func`."""

    @blames_caller
    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        if _runs_directly.get():
            return self._source.function(*args, **kwargs)
        raise CompileError(f"{self._name} is an @iron.func, so only a kernel can call it")

    def __repr__(self) -> str:
        return f"<iron.func {self._name}>"


def run_directly(function: Callable[..., object], /, *args: object, **kwargs: object) -> object:
    """Has Python run a helper, and those that it calls. They cannot branch on run-time values."""
    token = _runs_directly.set(True)
    try:
        return function(*args, **kwargs)
    finally:
        _runs_directly.reset(token)


@blames_caller
def func(function: Callable[..., object], /) -> Func:
    """Makes a helper that kernels can call. It is inlined, so it takes and returns anything."""
    return Func(function, "@iron.func")
