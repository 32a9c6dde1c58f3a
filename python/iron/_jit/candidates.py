"""Gives the compiler the candidates that it asks for, and ties its reports to source lines."""

import os
import threading
from collections.abc import Callable, Sequence

from .. import _compiler
from .._core.errors import CompileError
from .._core.span import Span
from .._ir import mlir_text
from .._ir.instance import Instance
from .._ir.text import Text
from .._language.symbolic import Settles
from .tuning import spelt, subject_of

type Progress = Callable[[int, int], object]
"""Takes the count of what is done, and of all."""

# Tracing runs the user's code, which need not be safe in threads.
_tracing = threading.RLock()
os.register_at_fork(
    before=_tracing.acquire, after_in_parent=_tracing.release, after_in_child=_tracing.release
)


class MisfitError(CompileError):
    """A kernel is past the limits of its targets."""


class Candidates:
    """A program as `_compiler.Linker` takes it."""

    def __init__(self, take_new: Callable[[], Sequence[Instance]], *, keeps_traces: bool) -> None:
        """Traces are worth keeping for a later link, but a large build's would take gigabytes."""
        self.progress: Progress = lambda done, total: None
        self._take_new, self._keeps_traces = take_new, keeps_traces
        self._instances: list[Instance] = []
        self._failures: dict[tuple[int | None, int | None], CompileError] = {}
        self._spans: dict[_compiler.Place, Span] = {}

    def take_new(self) -> "list[list[_compiler.Settings]]":
        with _tracing:
            self._instances += (new := self._take_new())
        return [[*map(spelt, instance.tunings)] for instance in new]

    def candidate(self, number: int, index: int) -> tuple[str, str] | None:
        instance = self._instances[number]
        try:
            with _tracing:
                traced = instance.candidate(index)
            with instance.named_in_errors(index):
                text = Text(traced, {} if index else _link_attributes(instance))
        except CompileError as error:
            self._failures[number, index] = error
            return None
        self._spans |= text.spans()
        if index > 0 and not self._keeps_traces:
            instance.traced.pop(index, None)
        return text.whole, text.identity

    def spans(self, places: "Sequence[_compiler.Place]") -> list[Span]:
        """The author's lines among a chain of calls that the compiler names."""
        return [self._spans[place] for place in places if place in self._spans]

    def settle_any(self, number: int | None) -> None:
        """An instance's fault may lie in deferring, or else belongs to only some of its values."""
        if number is not None and (instance := self._instances[number]).deferred:
            raise Settles(next(iter(instance.deferred)), instance.kernel.name)

    def error_of(
        self, reports: Sequence[_compiler.Report], number: int | None, index: int | None
    ) -> CompileError:
        """Reports on one instance, and perhaps one candidate, as one error."""
        if (number, index) in self._failures:
            return self._failures[number, index]
        messages = [message for report in reports for message in report.messages]
        (message, spans), *others = [
            (text.decode(errors="replace"), self.spans(places)) for text, places in messages
        ] or [("the compiler failed, and gave no reason", [])]
        instance = None if number is None else self._instances[number]
        head = [*instance.traced[0].place[:1]] if instance else []
        notes = (
            text if places[:1] in ([], spans[:1], head) else f"{places[0]}: {text}"
            for text, places in others
        )
        is_misfit = reports and reports[0].kind == _compiler.Kind.MISFIT
        error = (MisfitError if is_misfit else CompileError)(message, *dict.fromkeys(notes))
        error._at(*(spans or head))
        return instance.named_in(error, index) if instance else error


def _link_attributes(instance: Instance) -> dict[str, str]:
    entry, attributes = instance.kernel, {}
    if entry.tuned_as:
        attributes["iron.tuned_as"] = subject_of(entry, instance.constants)
    if entry.is_op and len(consts := entry.signature.consts) > 1:
        attributes["iron.const_order"] = mlir_text.array(map(mlir_text.string, consts))
    return attributes
