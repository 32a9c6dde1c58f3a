"""Links kernels and ops to a bundle, or writes their IR."""

import itertools
import os
import warnings
from collections.abc import Callable, Iterable, Sequence

from .. import _compiler
from .._compiler import Compression, Kind, Severity
from .._core.errors import ArgumentError, CompileError
from .._ir.instance import Instance
from .candidates import Candidates, Progress
from .pool import worker
from .tuning import Tunings


class Linker:
    """A target is a name, a path or a device's JSON. `_compiler.Linker` explains the options.

    After any exception, it is of no more use.
    """

    def __init__(
        self,
        take_new: Callable[[], Sequence[Instance]],
        targets: Sequence[str],
        tunings: Tunings,
        warn: Callable[[str], object] = warnings.warn,
        *,
        jobs: int = 0,
        is_partial: bool = False,
        only: tuple[str, bool] | None = None,
        record: Sequence[str] | None = None,
    ) -> None:
        self.candidates = Candidates(take_new, keeps_traces=is_partial or only is not None)
        self.obstacle: CompileError | None = None
        """Why a partial bundle last lost a variant."""
        self._tunings, self._warn = tunings, warn
        names = [*map(os.fsencode, targets)]
        try:
            self.handle = _compiler.Linker(names, tunings.options(), jobs, is_partial, only, record)
        except RuntimeError as error:
            raise ArgumentError(str(error)) from None
        self._check(self.handle.start(self.candidates, worker.stop))

    def compile_all(self, progress: Progress | None = None) -> None:
        self.candidates.progress = progress or self.candidates.progress
        self._check(self.handle.compile_all(self.candidates, worker.stop))

    def compile(self, entry: str, index: int) -> None:
        """A pending variant of the latest `bundle`."""
        self._check(self.handle.compile(self.candidates, worker.stop, entry, index))

    def bundle(self, compression: Compression = Compression.NONE) -> bytes:
        try:
            return self.handle.bundle(compression, worker.stop)
        except RuntimeError as error:
            raise CompileError(str(error)) from None

    def _check(self, succeeded: bool) -> None:
        errors = []
        subjects = itertools.groupby(
            self.handle.take_reports(), lambda each: (each.severity, each.instance, each.candidate)
        )
        for (severity, *subject), reports in subjects:
            if severity == Severity.ERROR:
                self.candidates.settle_any(subject[0])
                errors.append(self.candidates.error_of([*reports], *subject))
            elif severity == Severity.OBSTACLE:
                self.obstacle = self.candidates.error_of([*reports], *subject)
            else:
                for report in reports:
                    self._tell(report)
        if not succeeded:
            raise errors[0] if errors else self.candidates.error_of([], None, None)

    def _tell(self, warning: _compiler.Report) -> None:
        if warning.kind == Kind.TUNING:
            self._tunings.warn(warning.messages[0][0])
        else:
            error = self.candidates.error_of([warning], warning.instance, warning.candidate)
            self._warn(error._text("warning"))


def in_one_batch(instances: Iterable[Instance]) -> Callable[[], Sequence[Instance]]:
    """A `take_new` for instances that are all known."""
    batches = iter([list(instances)])
    return lambda: next(batches, [])


def compile_bundle(
    instances: Iterable[Instance],
    targets: Sequence[str],
    warn: Callable[[str], object] = warnings.warn,
    only: tuple[str, bool] | None = None,
) -> bytes:
    """A bundle of kernels alone, with no tuned variants."""
    linker = Linker(in_one_batch(instances), targets, Tunings(""), warn, only=only)
    linker.compile_all()
    return linker.bundle()


def emit_ir(instances: Iterable[Instance], progress: Progress = lambda *_: None) -> str:
    """Every candidate, best first, as `iron-compile` takes them.

    A kernel's later candidate is left out if it does not suit the kernel's constants, as a small
    tile may not suit a format. A build minds that only if its search gets there.
    """
    listed = list(instances)
    candidates = Candidates(in_one_batch(listed), keeps_traces=False)
    printer, texts = _compiler.Printer(), []
    wanted = [(n, k) for n, own in enumerate(candidates.take_new()) for k in range(len(own))]
    for done, (number, index) in enumerate(wanted, 1):
        candidate = candidates.candidate(number, index)
        text, reports = candidate and printer.print(candidate[0]), printer.take_reports()
        if text:
            texts.append(text)
        elif index == 0 or listed[number].kernel.is_op:
            raise candidates.error_of(reports, number, index)
        progress(done, len(wanted))
    return "".join(texts)
