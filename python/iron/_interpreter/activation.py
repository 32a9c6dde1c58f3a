"""What a rewritten function calls, to get the compiled kernel's meaning."""

import builtins
import os
import sys
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any

from .._core.annotations import DTypeVar, dtype_of_option
from .._core.axes import Axis
from .._core.function import Func
from .._core.signature import Settings
from .._core.source import Source
from .._frontend import calls
from .._frontend.ranges import Range
from .._language.helpers import inlined_by
from .._language.promotion import as_operand, convert
from .._language.values import Tile
from .outline import Type, Types
from .rewrite import program_of
from .values import KnownTile, known

_NOT_THE_AUTHORS = (
    "iron._*",
    "numpy",
    "numpy.*",
    "contextlib",
    "functools",
    "threading",
    "weakref",
)


class Activation:
    """One call of a kernel or a helper, by one thread."""

    def __init__(self, source: Source, types: Types, constants: Settings) -> None:
        self._program = program_of(source)
        self._constants = constants
        self._types = {0: types}
        """Those in force at each depth of `for` loops."""

    def function(self) -> FunctionType:
        return self._program.function(self)

    def value(self, number: int, value: object) -> object:
        """Gives an expression the type that the trace found.

        The two differ where the trace merged a Python number with the values of other paths.
        """
        site = self._program.sites[number]
        return _as_type(self.resolved(value), self._types[site.depth].of.get(site.node))

    def resolved(self, value: object) -> object:
        """What the signature's names mean inside the kernel."""
        if isinstance(value, Tile) and not isinstance(value, KnownTile):
            return KnownTile(value._handle, value.dtype, value.shape)
        if isinstance(value, DTypeVar):
            return dtype_of_option(self._constants[value.name])
        return as_operand(value) if isinstance(value, Axis) else value

    def callee(self, number: int, callee: Any) -> Callable[..., object]:
        if isinstance(callee, Func):
            site = self._program.sites[number]
            types = self._types[site.depth].inner[site.node, 0]
            return Activation(callee._source, types, self._constants).function()
        if not calls.is_in_language(callee):
            return lambda *args, **kwargs: calls.call(callee, args, kwargs)

        def operation(*args: object, **kwargs: object) -> object:
            with inlined_by(lambda helper, *given: self.callee(number, helper)(*given)):
                return callee(*args, **kwargs)

        return operation

    def iterations(self, number: int, items: Any) -> Iterator[object]:
        site = self._program.sites[number]
        outer = self._types[site.depth + 1] = self._types[site.depth]
        if isinstance(items, Range):
            start, stop, step = (_as_int(bound) for bound in (items.start, items.stop, items.step))
            if step:
                values = range(start, stop, step)[:: -1 if items.is_reversed else 1]
                yield from (known(value, items.dtype) for value in values)
            return
        for iteration, item in enumerate(items):
            self._types[site.depth + 1] = outer.inner[site.node, iteration]
            yield item

    def breakpoint(self) -> Callable[..., object]:
        """Python's own, except that pdb's `step` passes over Iron's code."""
        if "PYTHONBREAKPOINT" in os.environ or sys.breakpointhook is not sys.__breakpointhook__:
            return builtins.breakpoint
        import pdb  # noqa: PLC0415 (it is slow to load, and few calls need it)

        return pdb.Pdb(skip=_NOT_THE_AUTHORS).set_trace


def _as_int(bound: Tile | int) -> int:
    return int(bound._handle) if isinstance(bound, Tile) else bound


def _as_type(value: Any, wanted: Type) -> object:
    if wanted is None:
        return value
    if isinstance(wanted, tuple):
        return tuple(_as_type(*pair) for pair in zip(value, wanted, strict=True))
    return convert(as_operand(value), wanted)
