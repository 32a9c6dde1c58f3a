"""An MLIR module that knows the author's line behind each op."""

import os
from collections.abc import Mapping, Sequence

from .. import _compiler
from .._compiler import Block, Operation, Value
from .._errors import CompileError
from .._source import Span
from . import mlir_text

type Place = tuple[Span, ...]
"""A span, then the calls that led there."""


class Module:
    def __init__(self) -> None:
        self.handle = _compiler.Module()
        self._locations: dict[Place, str] = {}

    def append(
        self,
        block: Block,
        place: Place,
        name: str,
        operands: Sequence[Value],
        types: Sequence[str],
        attributes: Mapping[str, str],
        regions: Sequence[Block],
    ) -> Operation:
        if (location := self._locations.get(place)) is None:
            location = self._locations[place] = mlir_text.location(place)
        text = mlir_text.dictionary(attributes)
        return self.handle.append(block, name, operands, types, text, regions, location)

    def failure(self, fallback: Span) -> CompileError:
        """The compiler's diagnostics as one error, at `fallback` if they name no author's line."""
        known = {
            (os.fsencode(span.file), span.line, span.column, span.line, span.end): span
            for place in self._locations
            for span in place
        }
        found = [
            (text.decode(errors="replace"), [known[frame] for frame in frames if frame in known])
            for text, frames in self.handle.take_diagnostics()
        ]
        (message, spans), *others = found or [("the compiler failed, and gave no reason", [])]
        notes = (
            text if places[:1] in ([], spans[:1], [fallback]) else f"{places[0]}: {text}"
            for text, places in others
        )
        return CompileError(message, *dict.fromkeys(notes))._at(*(spans or [fallback]))
