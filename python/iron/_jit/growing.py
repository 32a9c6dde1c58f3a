"""The bundle behind calls from Python, which compiles each variant when a call first takes it."""

import threading
from collections.abc import Callable

from .. import _ironrt
from .._core.definition import Definition
from .._core.errors import DeviceError
from .._core.signature import Settings
from .._ir.program import Program
from .._language.symbolic import Settles
from .._runtime.launch import Bundle
from .compile import Linker
from .tuning import Tunings


class GrowingBundle(Bundle):
    """For one setting of a kernel or an op. The runtime chooses as it would in the whole bundle."""

    is_partial = True

    def __init__(
        self, entry: Definition, constants: Settings, target: str, tunings: Tunings
    ) -> None:
        self._entry, self._constants = entry, constants
        self._target, self._tunings = target, tunings
        self._settled: set[tuple[str, str]] = set()
        self._lock = threading.RLock()
        self._linker: Linker | None = None
        """None if work on it was cut short."""
        self._grow(None)
        formats = entry.signature.formats(constants)
        super().__init__(self.handle, formats, writes_all=entry.writes_all(constants))

    def complete(self) -> None:
        """Compiles every variant."""
        while not self._grow(Linker.compile_all):
            pass

    def attempt[T](self, work: Callable[[_ironrt.Bundle], T]) -> T:
        while True:
            handle = self.handle
            try:
                return work(handle)
            except _ironrt.PendingVariant as pending:
                wanted = pending.args
            except DeviceError:
                if self._linker and self._linker.obstacle:
                    raise self._linker.obstacle from None
                raise
            with self._lock:
                if self.handle is handle:  # Or else another thread has grown it.
                    self._grow(Linker.compile, *wanted)

    def _grow(self, step: Callable[..., None] | None, *arguments: object) -> bool:
        """Takes a step and loads the result. Returns False if it had to start afresh instead."""
        with self._lock:
            linker, self._linker = self._linker, None
            try:
                if linker and step:
                    step(linker, *arguments)
                else:
                    linker, step = self._start(), None
            except Settles as needed:
                if (needed.entry, needed.name) in self._settled:
                    raise
                self._settled.add((needed.entry, needed.name))
                return self._grow(None)
            self.handle = _ironrt.Bundle.load_partial(linker.bundle())
            self._linker = linker
            return step is not None

    def _start(self) -> Linker:
        program = Program(self._settled)
        program.add(self._entry, [self._constants])
        linker = Linker(program.take_new, [self._target], self._tunings, is_partial=True)
        self.reads = program.reads
        return linker
