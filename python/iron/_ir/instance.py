"""A kernel or an op at one setting of what its calls fix at compile time."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from .._core.annotations import setting_of
from .._core.definition import Definition
from .._core.errors import CompileError
from .._core.signature import Options, Settings, combinations
from .._core.span import Place
from .._frontend.steps import Step
from .._language.captured.reads import Reads
from .._language.symbolic import Settles
from .callees import Callees
from .observer import Observer
from .op_trace import trace_op
from .operations import Operation
from .trace import trace


class Instance:
    """It has a candidate for each combination of `Tune` values, traced when first asked for."""

    def __init__(
        self,
        kernel: Definition,
        constants: Settings,
        observer: Observer | None = None,
        *,
        deferred: Options | None = None,
        reads: Reads | None = None,
        callees: Callees | None = None,
        callers: tuple[Place, ...] = (),
    ) -> None:
        """`callers` are the calls in ops that led here, innermost first."""
        self.kernel = kernel
        self.constants = constants
        self.deferred = deferred or {}
        """The settings of which it serves several values. `constants` lacks them."""
        self.tunings = list(combinations(kernel.tunes))
        self.reads = reads or Reads()
        self.traced: dict[int, Operation] = {}
        self._steps: dict[int, list[Step]] = {}
        self._observer = observer or Observer()
        self._callees = callees or Callees()
        self._callers = callers

    def candidate(self, index: int) -> Operation:
        """Asking for an op's also asks the program for the op's callees."""
        self._trace_once(index)
        self._callees.want(self._steps.pop(index, ()), self.constants, self._callers)
        return self.traced[index]

    def trace_ahead(self, count: int) -> None:
        """Traces the first candidates, but asks for no callees, since it may yet be dropped."""
        for index in range(count):
            self._trace_once(index)

    def _trace_once(self, index: int) -> None:
        if index in self.traced:
            return
        try:
            self.traced[index] = self._trace(index)
        except CompileError as error:
            raise self.named_in(error, index) from None
        except Settles as needed:
            needed.entry = self.kernel.name
            raise

    def _trace(self, index: int) -> Operation:
        entry, constants, tuning = self.kernel, self.constants, self.tunings[index]
        if not entry.is_op:
            walk = partial(trace, entry, constants, self.deferred, tuning, self._observer)
            return self.reads.record(walk, Operation.digest)
        walk_op = partial(trace_op, entry, constants, self.deferred, tuning, self._callees)
        op, self._steps[index] = self.reads.record(walk_op, lambda traced: traced[0].digest())
        return op

    @contextmanager
    def named_in_errors(self, index: int) -> Iterator[None]:
        try:
            yield
        except CompileError as error:
            raise self.named_in(error, index) from None

    def named_in(self, error: CompileError, index: int | None = None) -> CompileError:
        """Adds a note of the settings and of a candidate's tuning, and the calls that led here."""
        name = self.kernel.own_name
        error._message = error._message.replace(f"'{self.kernel.name}'", f"'{name}'")
        if settings := {**self.constants, **({} if index is None else self.tunings[index])}:
            values = ", ".join(f"{name}={setting_of(value)}" for name, value in settings.items())
            error._notes += (f"while compiling {name} with {values}",)
        if error._spans:
            error._spans += tuple(span for place in self._callers for span in place)
        return error
