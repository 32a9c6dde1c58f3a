"""Functions in the kernel language."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NoReturn

from .._errors import CompileError
from .._source import Source, blames_caller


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
    def __call__(self, /, *args: object, **kwargs: object) -> NoReturn:
        raise CompileError(f"{self._name} is an @iron.func, so only a kernel can call it")

    def __repr__(self) -> str:
        return f"<iron.func {self._name}>"


@blames_caller
def func(function: Callable[..., object], /) -> Func:
    """Makes a helper that kernels can call. It is inlined, so it takes and returns anything."""
    return Func(function, "@iron.func")
