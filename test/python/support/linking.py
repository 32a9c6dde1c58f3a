"""What the linker is given, and how much it compiles."""

from collections.abc import Iterable

import pytest

from iron._core.definition import Definition
from iron._ir.instance import Instance
from iron._jit.compile import Linker


def every_instance(kernels: Iterable[Definition]) -> list[Instance]:
    return [Instance(kernel, way) for kernel in kernels for way in kernel.signature.settings()]


class Compiles:
    """Counts the variants that are compiled from now on, and not found in the cache."""

    def __init__(self, monkeypatch: pytest.MonkeyPatch) -> None:
        self._counts: dict[Linker, int] = {}
        bundle = Linker.bundle

        def counting(linker: Linker, *arguments: object) -> bytes:
            self._counts[linker] = linker.handle.compile_count()
            return bundle(linker, *arguments)

        monkeypatch.setattr(Linker, "bundle", counting)

    @property
    def count(self) -> int:
        return sum(self._counts.values())
