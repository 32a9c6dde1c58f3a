"""Writes a traced kernel or op in MLIR's generic form, which is how the compiler gets it."""

import os
from collections.abc import Mapping

from .. import _compiler
from .._core.errors import CompileError
from .._core.span import Place, Span
from . import mlir_text
from .operations import Block, Operation, Value

_NOT_COMPILED = ("entry", "is_private")
"""These reach only the manifest, so an export and an op's callee may share a kernel's modules."""


class Text:
    def __init__(self, entry: Operation, link_attributes: Mapping[str, str]) -> None:
        """`link_attributes` are for the linker, and change no code."""
        self._places: dict[Place, str] = {}
        """Each with the alias of its location."""
        self._values: dict[Value, tuple[str, str]] = {}
        """The name and the type of each that is in scope."""
        self._count = 0
        location = self._location(entry.place)
        head = f'"{entry.name}"() ({self._region(entry.regions[0], location)}) '
        attributes = mlir_text.dictionary({**entry.attributes, **link_attributes})
        aliases = (f"{name} = {mlir_text.location(at)}\n" for at, name in self._places.items())
        self.whole = f"{''.join(aliases)}{head}{attributes} : () -> () loc({location})"
        compiled = {n: text for n, text in entry.attributes.items() if n not in _NOT_COMPILED}
        self.identity = head + mlir_text.dictionary(compiled)
        """All that decides its code."""

    def spans(self) -> "dict[_compiler.Place, Span]":
        """The author's lines, as the compiler's reports name them."""
        spans = {span for place in self._places for span in place}
        return {(os.fsencode(s.file), s.line, s.column, s.line, s.end): s for s in spans}

    def _location(self, place: Place) -> str:
        return self._places.setdefault(place, f"#at{len(self._places)}")

    def _define(self, value: Value, type: str) -> str:
        self._count += 1
        self._values[value] = (name := f"%{self._count}"), type
        return name

    def _region(self, block: Block, location: str) -> str:
        arguments = (
            f"{self._define(value, type)}: {type} loc({location})"
            for value, type in zip(block.arguments, block.types, strict=True)
        )
        lines = [f"^entry({', '.join(arguments)}):", *map(self._operation, block.operations)]
        for value in (*block.arguments, *(v for op in block.operations for v in op.results)):
            del self._values[value]
        return "{\n" + "\n".join(lines) + "\n}"

    def _operation(self, op: Operation) -> str:
        if not all(operand in self._values for operand in op.operands):
            raise CompileError(
                "this uses a run-time value from outside this kernel, or from a branch or a loop "
                "that has ended",
                "run-time values must pass through variables, not through Python objects",
            )._at(*op.place)
        operands = [self._values[operand] for operand in op.operands]
        location = self._location(op.place)
        text = f'"{op.name}"({", ".join(name for name, _ in operands)})'
        if op.regions:
            text += f" ({', '.join(self._region(block, location) for block in op.regions)})"
        if op.attributes:
            text += f" {mlir_text.dictionary(op.attributes)}"
        if op.results:
            text = f"{', '.join(map(self._define, op.results, op.types))} = {text}"
        types = ", ".join(type for _, type in operands)
        return f"{text} : ({types}) -> ({', '.join(op.types)}) loc({location})"
