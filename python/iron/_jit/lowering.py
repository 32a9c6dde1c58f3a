"""Hands traced kernels to the compiler, and ties its diagnostics to the author's lines."""

import os
from collections.abc import Sequence

from .. import _compiler
from .._core.errors import CompileError
from .._core.span import Place, Span
from .._ir import mlir_text
from .._ir.operations import Block, Operation, Value

type _Frames = list[tuple[bytes, int, int, int, int]]
type _Diagnostic = Sequence[tuple[bytes, _Frames]]


class Module:
    def __init__(self) -> None:
        self.handle = _compiler.Module()
        self._locations: dict[Place, str] = {}

    def add(self, kernel: Operation) -> _compiler.Operation:
        """Makes the MLIR op, and verifies it."""
        made = self._lower(kernel, self.handle.body(), {})
        if not made.verify():
            raise self.failure(kernel.place[0])
        return made

    def failure(self, fallback: Span) -> CompileError:
        """The compiler's errors as one, at `fallback` if they name no author's line."""
        unexplained: _Diagnostic = [(b"the compiler failed, and gave no reason", [])]
        return self._report(self.handle.take_diagnostics() or unexplained, fallback)

    def warnings(self, fallback: Span) -> list[CompileError]:
        return [self._report(warning, fallback) for warning in self.handle.take_warnings()]

    def spans(self, frames: _Frames) -> list[Span]:
        """The author's lines among a chain of calls that the compiler names."""
        known = {
            (os.fsencode(span.file), span.line, span.column, span.line, span.end): span
            for place in self._locations
            for span in place
        }
        return [known[frame] for frame in frames if frame in known]

    def _lower(
        self, op: Operation, parent: _compiler.Block, values: dict[Value, _compiler.Value]
    ) -> _compiler.Operation:
        if not all(operand in values for operand in op.operands):
            raise CompileError(
                "this uses a run-time value from outside this kernel, or from a branch or a loop "
                "that has ended",
                "run-time values must pass through variables, not through Python objects",
            )._at(*op.place)
        if (location := self._locations.get(op.place)) is None:
            location = self._locations[op.place] = mlir_text.location(op.place)
        operands = [values[operand] for operand in op.operands]
        regions = [self._lower_block(block, values) for block in op.regions]
        attributes = mlir_text.dictionary(op.attributes)
        made = self.handle.append(
            parent, op.name, operands, op.types, attributes, regions, location
        )
        values.update(zip(op.results, made.results(), strict=True))
        return made

    def _lower_block(self, block: Block, values: dict[Value, _compiler.Value]) -> _compiler.Block:
        made = self.handle.new_block(block.types)
        values.update(zip(block.arguments, made.arguments(), strict=True))
        for op in block.operations:
            self._lower(op, made, values)
        for value in (*block.arguments, *(v for op in block.operations for v in op.results)):
            del values[value]
        return made

    def _report(self, diagnostic: _Diagnostic, fallback: Span) -> CompileError:
        (message, spans), *others = (
            (text.decode(errors="replace"), self.spans(frames)) for text, frames in diagnostic
        )
        notes = (
            text if places[:1] in ([], spans[:1], [fallback]) else f"{places[0]}: {text}"
            for text, places in others
        )
        return CompileError(message, *dict.fromkeys(notes))._at(*(spans or [fallback]))
