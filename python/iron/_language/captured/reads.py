"""What traces read from outside their kernels, to tell at each call whether they still hold."""

from collections.abc import Callable
from contextvars import ContextVar

from ..._core.errors import CompileError
from ..symbolic import Settles
from .guards import Guards

_guards: ContextVar[Guards | None] = ContextVar("iron_guards", default=None)


class Reads:
    """Of all the traces that one bundle was made from."""

    def __init__(self) -> None:
        self.guards = Guards()
        self._traces: list[tuple[Callable[[], object], object]] = []
        self._are_stale = False

    def record[T](self, trace: Callable[[], T], summary: Callable[[T], object]) -> T:
        """Runs a trace. Two of its results must compile alike if their summaries are equal."""
        result = _guarded(trace, self.guards)
        self._traces.append((lambda: summary(trace()), summary(result)))
        return result

    def are_current(self) -> bool:
        return not self._are_stale and (self.guards.hold() or self._trace_again())

    def _trace_again(self) -> bool:
        guards = Guards()
        try:
            are_same = all(_guarded(trace, guards) == summary for trace, summary in self._traces)
        except (CompileError, Settles):  # Compiling meets it again, and deals with it.
            are_same = False
        if are_same:
            self.guards = guards
        else:
            self._are_stale = True
        return are_same


def _guarded[T](trace: Callable[[], T], guards: Guards) -> T:
    token = _guards.set(guards)
    try:
        return trace()
    finally:
        _guards.reset(token)


def current_guards() -> Guards:
    """Outside a trace, as when the interpreter runs a kernel, nothing checks them."""
    return _guards.get() or Guards()
