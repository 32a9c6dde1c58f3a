"""Ops: compiling one for a call."""

import contextlib
import dataclasses
import sys
from collections.abc import Callable, Mapping
from typing import Any

from .._core.errors import CompileError
from .._core.signature import Settings, combinations
from .._core.source import Source, running_span
from .._interpreter.ops import launch_op
from .._language.captured.reads import Reads
from .._runtime.launch import Arguments
from .cached import compile_cached
from .kernel import Kernel
from .tuning.lookup import Tunings


class Op(Kernel):
    """An op, made by `@iron.op`. It is called as a kernel is."""

    def __init__(self, function: Callable[..., object], enclosing: Mapping[str, Any]) -> None:
        Source(function, "@iron.op")  # So that an error names the right decorator.
        super().__init__(function, enclosing)
        self._definition = dataclasses.replace(self._definition, is_op=True)

    def __repr__(self) -> str:
        return f"<iron.op {self._name}>"

    def _compile(self, constants: Settings, target: str) -> tuple[bytes, Reads]:
        """Takes the first `Tune` values at which every kernel fits."""
        *earlier, last = combinations(self._definition.tunes)
        for tuning in earlier:
            try:
                return self._compile_at(constants, tuning, target)
            except CompileError as error:
                if "does not fit the target" not in error._message:
                    raise
        return self._compile_at(constants, last, target)

    def _compile_at(
        self, constants: Settings, tuning: Settings, target: str
    ) -> tuple[bytes, Reads]:
        from .._op.linker import Linker
        from .packing import pack  # Imported late, as most programs have no ops.

        def link(linker: Linker) -> tuple[bytes, Reads]:
            linker.add(self._definition, constants, [tuning])
            parts = (compile_cached(each, target, tunings) for each in linker.instances)
            return pack(linker.link(parts)), linker.reads

        tunings = Tunings()
        with contextlib.suppress(CompileError):  # A tuned strategy may not suit these constants.
            return link(Linker([target], tunings))
        return link(Linker())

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
