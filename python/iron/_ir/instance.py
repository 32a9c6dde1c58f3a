"""A kernel at one setting of what its calls fix at compile time."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from .._core.annotations import setting_of
from .._core.definition import Definition
from .._core.errors import CompileError
from .._core.format_names import FormatNames
from .._core.signature import Settings, combinations
from .._language.captured.reads import Reads
from .observer import Observer
from .operations import Operation
from .trace import trace


class Instance:
    """It has a candidate for each combination of `Tune` values, traced when first asked for."""

    def __init__(
        self, kernel: Definition, constants: Settings, observer: Observer | None = None
    ) -> None:
        self.kernel = kernel
        self.constants = constants
        self.tunings = list(combinations(kernel.tunes))
        self.reads = Reads()
        self.traced: dict[int, Operation] = {}
        self._observer = observer or Observer()

    def candidate(self, index: int) -> Operation:
        if index not in self.traced:
            with self.named_in_errors(index):
                tuning = self.tunings[index]
                walk = partial(trace, self.kernel, self.constants, tuning, self._observer)
                self.traced[index] = self.reads.record(walk, Operation.digest)
        return self.traced[index]

    @contextmanager
    def named_in_errors(self, index: int) -> Iterator[None]:
        try:
            yield
        except CompileError as error:
            raise self.named_in(error, index) from None

    def named_in(self, error: CompileError, index: int | None = None) -> CompileError:
        """Adds a note of the settings, and of a candidate's tuning."""
        # The kernels of an op have numbered entries, but an author knows them by their own names.
        name = re.sub(r"\.\d+$", "", self.kernel.name)
        error._message = error._message.replace(f"'{self.kernel.name}'", f"'{name}'")
        if settings := {**self.constants, **({} if index is None else self.tunings[index])}:
            values = ", ".join(f"{name}={setting_of(value)}" for name, value in settings.items())
            error._notes += (f"while compiling {name} with {values}",)
        return error


def every_instance(kernels: Iterable[Definition]) -> Iterator[Instance]:
    names = FormatNames()
    for kernel in kernels:
        for way in kernel.signature.settings():
            names.add(kernel.signature.formats(way))
            yield Instance(kernel, way)
