"""Traced ops, held in Python, so that a kernel can be looked up in the cache without MLIR.

Types and attributes are MLIR text. `lowering` hands the ops to the compiler.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .._core.span import Place


class Value:
    __slots__ = ("is_used",)

    def __init__(self) -> None:
        self.is_used = False


class Block:
    """A block to fill, and then to pass to `append`, once, as a region."""

    def __init__(self, types: Sequence[str] = ()) -> None:
        self.types = tuple(types)
        self.arguments = [Value() for _ in types]
        self.operations: list[Operation] = []

    def append(
        self,
        place: Place,
        name: str,
        operands: Sequence[Value],
        types: Sequence[str],
        attributes: Mapping[str, str],
        regions: Sequence["Block"],
    ) -> "Operation":
        for operand in operands:
            operand.is_used = True
        results = [Value() for _ in types]
        self.operations.append(
            Operation(place, name, operands, types, attributes, regions, results)
        )
        return self.operations[-1]


@dataclass(frozen=True, eq=False, slots=True)
class Operation:
    place: Place
    name: str
    operands: Sequence[Value]
    types: Sequence[str]
    attributes: Mapping[str, str]
    regions: Sequence[Block]
    results: list[Value]

    @property
    def element(self) -> str:
        """The type of its first result's elements, if it has a result."""
        return self.types[0].removesuffix(">").rpartition("x")[2] if self.types else ""

    def digest(self) -> bytes:
        """A hash of all but the places, which do not reach a bundle."""
        numbers: dict[Value, int] = {}

        def spelt(op: Operation) -> object:
            operands = [numbers.get(operand) for operand in op.operands]
            regions = [(enter(block), [*map(spelt, block.operations)]) for block in op.regions]
            number(op.results)
            return op.name, operands, [*op.types], op.attributes, regions

        def enter(block: Block) -> object:
            number(block.arguments)
            return block.types

        def number(values: Sequence[Value]) -> None:
            for value in values:
                numbers[value] = len(numbers)

        return hashlib.sha256(repr(spelt(self)).encode()).digest()
