"""The exceptions that Iron raises."""

import reprlib
from types import FunctionType
from typing import Self

from .printable import printable
from .span import Span


class Error(Exception):
    """The base of every exception of Iron's own."""

    def __str__(self) -> str:
        return printable(super().__str__())


class ArgumentError(Error, ValueError):
    """A call's arguments do not fit: a wrong shape, dtype, name or value."""


class BundleError(Error):
    """A bundle cannot be read."""


class DeviceError(Error):
    """There is no usable device, no variant fits the device, or the device failed."""


class CompileError(Error):
    """A kernel is wrong, or fits no target. Its text shows the author's line."""

    def __init__(self, message: str, *notes: str) -> None:
        super().__init__(message, *notes)
        self._message = message
        self._notes = notes
        self._spans: tuple[Span, ...] = ()

    def _at(self, *spans: Span) -> Self:
        """Sets the place, then the calls that led there, unless a closer place is known."""
        self._spans = self._spans or spans
        return self

    def __str__(self) -> str:
        return self._text("error")

    def _text(self, severity: str) -> str:
        lines = [self._message]
        if self._spans:
            lines = [f"{self._spans[0]}: {severity}: {self._message}", self._spans[0].excerpt()]
        lines += [f"note: {note}" for note in self._notes]
        for call in dict.fromkeys(self._spans[1:]):
            lines += [f"{call}: note: called from here", call.excerpt()]
        return printable("\n".join(lines))


def shown(value: object) -> str:
    """An author's value for a message: its `repr`, kept short."""
    if isinstance(value, int) and value.bit_length() > 128:
        return f"an integer of {value.bit_length()} bits"
    if isinstance(value, FunctionType):
        return f"the function {value.__name__}"
    return reprlib.Repr(maxother=60, maxstring=60).repr(value)
