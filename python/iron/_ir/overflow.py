"""Asks the compiler, ahead of any compile, about the checks that `--iron-check-overflow` adds."""

from collections.abc import Mapping

from .. import _compiler
from .._core.errors import CompileError
from .._language.symbolic import Settles
from .operations import Operation
from .text import Text


def check_settings(kernel: Operation) -> None:
    """The host cannot test a deferred setting, so one that a check reads is settled."""
    # Tuning may pick any schedule later.
    if name := _checks_of(kernel, is_swizzled=True).find_setting():
        raise Settles(name)


def find_refusal(kernel: Operation, values: Mapping[str, object]) -> str | None:
    """Why the host would refuse a call with these dimensions and scalars."""
    return _checks_of(kernel, is_swizzled=False).find_refusal(values)


def _checks_of(kernel: Operation, *, is_swizzled: bool) -> _compiler.OverflowChecks:
    text = Text(kernel, {})
    checks = _compiler.OverflowChecks(text.whole, is_swizzled)
    if messages := [message for report in checks.take_reports() for message in report.messages]:
        spans = text.spans()
        error = CompileError(*(words.decode(errors="replace") for words, _ in messages))
        raise error._at(*(spans[place] for place in messages[0][1] if place in spans))
    return checks
