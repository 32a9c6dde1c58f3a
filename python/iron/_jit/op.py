"""Ops: entries that call kernels and other ops."""

import dataclasses
import sys
from collections.abc import Callable, Mapping
from typing import Any

from .._core.errors import CompileError
from .._core.signature import Settings
from .._core.source import Source, running_span
from .._interpreter.ops import launch_op
from .._runtime.launch import Arguments
from .kernel import Kernel


class Op(Kernel):
    """An op, made by `@iron.op`. It is called as a kernel is."""

    def __init__(self, function: Callable[..., object], enclosing: Mapping[str, Any]) -> None:
        Source(function, "@iron.op")  # So that an error names the right decorator.
        super().__init__(function, enclosing)
        self._definition = dataclasses.replace(self._definition, is_op=True)

    def __repr__(self) -> str:
        return f"<iron.op {self._name}>"

    def _run_on_numpy(self, constants: Settings, arguments: Arguments) -> list[Any]:
        return launch_op(self._definition, constants, arguments)


def op(function: Callable[..., object], /) -> Op:
    """Makes an op: a recipe with a kernel's signature, which calls kernels and other ops.

    It may branch on dimensions and integer scalars, take views and make `iron.scratch` tensors,
    but not read data. It is one entry of a bundle, the same from Python as from C.
    """
    try:
        return Op(function, sys._getframe(1).f_locals)
    except CompileError as error:
        raise error._at(*running_span(sys._getframe(1))).with_traceback(None) from None
