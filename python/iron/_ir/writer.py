"""Appends ops to a kernel, for each part of `IRBuilder`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from .._core.dtypes import DType, i32, u8
from .._core.errors import CompileError
from .._core.span import Place
from .._frontend.kernel_builder import KernelBuilder
from .._language.symbolic import Settles
from .._language.values import LocalArray, Number, Shape, Tensor, Tile
from . import deferral, mlir_text
from .operations import Block, Operation, Value

_MAX_OPS = 50_000

type Operands = Sequence[Tile | Tensor | LocalArray]


@dataclass(frozen=True)
class Recipe:
    """How to make a scalar again."""

    op: str
    operands: Sequence[Value]
    type: str
    attributes: Mapping[str, str]


class IRWriter(KernelBuilder):
    def __init__(
        self,
        block: Block,
        place: Place,
        dims: set[str],
        threads: int | None = None,
        simd: int | None = None,
    ) -> None:
        super().__init__(threads, simd)
        self.place = place
        self._block = self._kernel_block = block
        self._dims: dict[str, Tile | None] = dict.fromkeys(dims)
        self._guards: list[tuple[Block, Tile, Place]] = []
        self._nested: set[Value] = set()
        """Each value that is inside a loop or a branch, or is arithmetic on a branch's result."""
        self._recipes: dict[Value, Recipe] = {}
        """How to make those again without the branch, where that can be done."""
        self._yielded: dict[Block, Sequence[Tile]] = {}
        self.setting_tests: dict[Operation, str] = {}
        """The setting that each reads."""

    def note(self, result: Tile, function: str, *operands: Tile | int) -> None:
        """As include/iron/Analysis/Bounds/Notes.h spells it."""
        if result.dtype is not i32:
            return
        tiles = [result, *(each for each in operands if isinstance(each, Tile))]
        items = ("unit" if isinstance(n, Tile) else str(_saturated(n)) for n in operands)
        self._block.append(
            self.place,
            "builtin.unrealized_conversion_cast",
            [tile._handle for tile in tiles],
            [mlir_text.value_type(i32, result.shape)],
            {f"iron.{function}": mlir_text.array(items)},
            [],
        )

    @contextmanager
    def _outermost(self) -> Iterator[None]:
        """Ops made inside land before any loop or branch that is open."""
        inner, self._block = self._block, self._kernel_block
        try:
            yield
        finally:
            self._block = inner

    def _filled(self, value: Number, like: Tile) -> Tile:
        scalar = self.constant(value, like.dtype)
        return self.splat(scalar, like.shape) if like.shape else scalar

    def _tile(
        self, op: str, operands: Operands, dtype: DType, shape: Shape, /, **attrs: str
    ) -> Tile:
        result_type = mlir_text.value_type(dtype, shape)
        (result,) = self._op(op, operands, [result_type], **attrs)
        if not shape and op.startswith("arith."):
            values = [operand._handle for operand in operands]
            if not self._nested.isdisjoint([result, *values]):
                self._remember(result, Recipe(op, values, result_type, attrs))
        return Tile(result, dtype, shape)

    def _remember(self, value: Value, recipe: Recipe) -> None:
        self._nested.add(value)
        self._recipes[value] = recipe

    def _op(
        self,
        op: str,
        operands: Operands,
        types: Sequence[str] = (),
        regions: Sequence[Block] = (),
        /,
        **attrs: str,
    ) -> list[Value]:
        values = [operand._handle for operand in operands]
        tiles = (operand for operand in operands if isinstance(operand, Tile))
        if unsigned := [tile._handle for tile in tiles if tile.dtype.kind == "uint"]:
            places = (place for place, value in enumerate(values) if value in unsigned)
            attrs["iron.unsigned"] = mlir_text.dense_array("i32", places)
        return self._append(self._block, op, values, types, regions, attrs)

    def _outer_op(
        self, op: str, operands: Sequence[Value], types: Sequence[str] = (), /, **attrs: str
    ) -> list[Value]:
        """An op of the kernel itself, which lands before any loop or branch that is open."""
        return self._append(self._kernel_block, op, operands, types, [], attrs)

    def _append(
        self,
        block: Block,
        op: str,
        operands: Sequence[Value],
        types: Sequence[str],
        regions: Sequence[Block],
        attrs: Mapping[str, str],
    ) -> list[Value]:
        self.op_count += 1
        if self.op_count > _MAX_OPS:
            raise CompileError(f"this kernel grows past the limit of {_MAX_OPS} operations")
        made = block.append(self.place, op, operands, types, attrs, regions)
        if self.tested_setting and not deferral.suits_a_branch(made):
            raise Settles(self.tested_setting)
        if block is not self._kernel_block:
            self._nested.update(made.results)
        return made.results


def stored_dtype(dtype: DType) -> DType:
    return u8 if dtype.kind == "bool" else dtype


def _saturated(number: int) -> int:
    """A range's step may be any integer, but an attribute has 64 bits."""
    return max(-(2**63), min(number, 2**63 - 1))
