"""The builder that emits the `iron`, `arith`, `math` and `scf` dialects."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from .._core import dtypes
from .._core.dtypes import DType, f32, i32
from .._core.errors import CompileError
from .._language.builder import Combiner
from .._language.maths import isnan, where
from .._language.symbolic import Settles
from .._language.values import LocalArray, Number, Shape, Table, Tensor, Tile
from . import deferral, maths, mlir_text
from .launch import LaunchOps
from .operations import Block, Value
from .tensors import TensorOps
from .threads import ThreadOps
from .writer import Recipe, stored_dtype

_MAX_CONTROL_DEPTH = 64

# Integers are signless, so the op carries the sign.
_COLUMN = {"float": 0, "int": 1, "uint": 2, "bool": 3}
_ELEMENTWISE = {
    "add": ("arith.addf", "arith.addi", "arith.addi", "arith.ori"),
    "subtract": ("arith.subf", "arith.subi", "arith.subi"),
    "multiply": ("arith.mulf", "arith.muli", "arith.muli", "arith.andi"),
    "divide": ("arith.divf",),
    "floor_divide": ("", "arith.floordivsi", "arith.divui"),
    "ceil_divide": ("", "arith.ceildivsi"),
    "remainder": ("", "", "arith.remui"),
    "fmax": ("arith.maxnumf", "arith.maxsi", "arith.maxui", "arith.ori"),
    "maximum": ("arith.maximumf", "arith.maxsi", "arith.maxui", "arith.ori"),
    "minimum": ("arith.minimumf", "arith.minsi", "arith.minui", "arith.andi"),
    "bitwise_and": ("", "arith.andi", "arith.andi", "arith.andi"),
    "bitwise_or": ("", "arith.ori", "arith.ori", "arith.ori"),
    "bitwise_xor": ("", "arith.xori", "arith.xori", "arith.xori"),
    "left_shift": ("", "arith.shli", "arith.shli"),
    "right_shift": ("", "arith.shrsi", "arith.shrui"),
    "negative": ("arith.negf",),
    "absolute": ("math.absf", "math.absi"),
    "power": ("math.powf", "math.ipowi", "math.ipowi"),
    **{function: (op,) for function, op in maths.FLOAT_OPS.items()},
}

# The numbers of arith's CmpFPredicate, and of its signed and unsigned CmpIPredicate.
_PREDICATES = {
    "equal": (1, 0, 0),
    "not_equal": (13, 1, 1),
    "less": (4, 2, 6),
    "less_equal": (5, 3, 7),
    "greater": (2, 4, 8),
    "greater_equal": (3, 5, 9),
}


class IRBuilder(LaunchOps, TensorOps, ThreadOps):
    def constant(self, value: Number, dtype: DType) -> Tile:
        return self._tile("arith.constant", [], dtype, (), value=mlir_text.number(value, dtype))

    def splat(self, scalar: Tile, shape: Shape) -> Tile:
        return self._tile("iron.splat", [scalar], scalar.dtype, shape)

    def iota(self, length: int) -> Tile:
        return self._tile("iron.iota", [], i32, (length,))

    def expand_dims(self, tile: Tile, axis: int) -> Tile:
        shape = (*tile.shape[:axis], 1, *tile.shape[axis:])
        return self._tile("iron.expand_dims", [tile], tile.dtype, shape, axis=str(axis))

    def broadcast(self, tile: Tile, shape: Shape) -> Tile:
        return self._tile("iron.broadcast", [tile], tile.dtype, shape)

    def transpose(self, tile: Tile, permutation: Sequence[int]) -> Tile:
        shape = tuple(tile.shape[axis] for axis in permutation)
        order = mlir_text.dense_array("i64", permutation)
        return self._tile("iron.transpose", [tile], tile.dtype, shape, permutation=order)

    def reshape(self, tile: Tile, shape: Shape) -> Tile:
        return self._tile("iron.reshape", [tile], tile.dtype, shape)

    def slice(self, tile: Tile, ranges: Sequence[range]) -> Tile:
        starts = mlir_text.dense_array("i64", (part.start for part in ranges))
        steps = mlir_text.dense_array("i64", (p.step if len(p) > 1 else 1 for p in ranges))
        shape = tuple(map(len, ranges))
        return self._tile("iron.slice", [tile], tile.dtype, shape, starts=starts, steps=steps)

    def concatenate(self, tiles: Sequence[Tile], axis: int) -> Tile:
        shape = list(tiles[0].shape)
        shape[axis] = sum(tile.shape[axis] for tile in tiles)
        return self._tile("iron.concat", tiles, tiles[0].dtype, tuple(shape), axis=str(axis))

    def take(self, tile: Tile, indices: Sequence[Tile]) -> Tile:
        return self._tile("iron.take", [tile, *indices], tile.dtype, indices[0].shape)

    def lookup(self, table: Table, index: Tile) -> Tile:
        stored = stored_dtype(table.dtype)
        elements = mlir_text.dense_elements(table._bytes, stored)
        found = self._tile("iron.lookup", [index], stored, index.shape, table=elements)
        return self.cast(found, table.dtype)

    def bitcast(self, tile: Tile, dtype: DType) -> Tile:
        if mlir_text.value_type(tile.dtype) == mlir_text.value_type(dtype):
            return Tile(tile._handle, dtype, tile.shape)
        return self._tile("arith.bitcast", [tile], dtype, tile.shape)

    def cast(self, tile: Tile, dtype: DType) -> Tile:
        source = tile.dtype
        if mlir_text.value_type(source) == mlir_text.value_type(dtype):
            return Tile(tile._handle, dtype, tile.shape)
        if dtype.kind == "bool":
            return self.compare("not_equal", tile, self._filled(0, tile))
        if source.kind == dtype.kind == "float":
            if source.bits == dtype.bits:
                return self.cast(self.cast(tile, f32), dtype)
            name = "extf" if dtype.bits > source.bits else "truncf"
        elif source.kind == "float":
            return self._saturated(self.cast(tile, f32), dtype)
        elif dtype.kind == "float":
            name = "sitofp" if source.kind == "int" else "uitofp"
        elif dtype.bits < source.bits:
            name = "trunci"
        else:
            name = "extsi" if source.kind == "int" else "extui"
        return self._tile(f"arith.{name}", [tile], dtype, tile.shape)

    def _saturated(self, tile: Tile, dtype: DType) -> Tile:
        """Devices convert only the floats that an integer dtype holds."""
        limits = np.iinfo(dtype.numpy)
        is_low, is_high = tile <= float(limits.min), tile >= float(limits.max + 1)
        held = where(is_low | is_high | isnan(tile), 0, tile)
        name = "arith.fptosi" if dtype.kind == "int" else "arith.fptoui"
        result = where(is_high, int(limits.max), self._tile(name, [held], dtype, tile.shape))
        return where(is_low, int(limits.min), result) if limits.min else result

    def unfused_product(self, left: Tile, right: Tile) -> Tile:
        exact = {"iron.exact": "unit"}
        return self._tile("arith.mulf", [left, right], left.dtype, left.shape, **exact)

    def elementwise(self, function: str, *operands: Tile) -> Tile:
        first, last, kind = operands[0], operands[-1], operands[0].dtype.kind
        apply = self.elementwise
        match function, kind:
            case "isnan" | "isinf", _:
                return self._tile(f"math.{function}", operands, dtypes.bool, first.shape)
            case "mul_hi", _:
                sign = {"is_signed": "unit"} if kind == "int" else {}
                return self._tile("iron.mul_high", operands, first.dtype, first.shape, **sign)
            case "packed_dot", _:
                return self._tile("iron.packed_dot", operands, first.dtype, first.shape)
            case "sign", _:
                return maths.sign(first)
            case "floor_divide", "float":
                return maths.floor_divide(first, last)
            case "remainder", "float":
                return maths.remainder(first, last)
            case "power", "uint":
                operands = first, maths.signed_exponent(last)
            case "negative", "int" | "uint":
                return apply("subtract", self._filled(0, first), first)
            case "invert", _:
                return apply("bitwise_xor", first, self._filled(-1, first))
            case "remainder", "int":
                quotient = apply("floor_divide", first, last)
                return apply("subtract", first, apply("multiply", quotient, last))
            case "ceil_divide", "uint":
                is_inexact = self.cast(apply("remainder", first, last), dtypes.bool)
                quotient = apply("floor_divide", first, last)
                return apply("add", quotient, self.cast(is_inexact, first.dtype))
        return self._tile(_ELEMENTWISE[function][_COLUMN[kind]], operands, first.dtype, first.shape)

    def compare(self, function: str, left: Tile, right: Tile) -> Tile:
        if left.dtype.kind == "bool":
            left, right = self.cast(left, i32), self.cast(right, i32)
        name = "arith.cmpf" if left.dtype.kind == "float" else "arith.cmpi"
        predicate = str(_PREDICATES[function][_COLUMN[left.dtype.kind]])
        return self._tile(name, [left, right], dtypes.bool, left.shape, predicate=predicate)

    def select(self, condition: Tile, if_true: Tile, if_false: Tile) -> Tile:
        operands = [condition, if_true, if_false]
        return self._tile("arith.select", operands, if_true.dtype, if_true.shape)

    def reduce(self, function: Combiner, tile: Tile, axis: int) -> Tile:
        kind = mlir_text.combiner(function, tile.dtype)
        shape = tile.shape[:axis] + tile.shape[axis + 1 :]
        return self._tile("iron.reduce", [tile], tile.dtype, shape, kind=kind, axis=str(axis))

    def scan(self, function: Combiner, tile: Tile, axis: int) -> Tile:
        kind = mlir_text.combiner(function, tile.dtype)
        return self._tile("iron.scan", [tile], tile.dtype, tile.shape, kind=kind, axis=str(axis))

    def dot(self, left: Tile, right: Tile, acc: Tile) -> Tile:
        return self._tile("iron.dot", [left, right, acc], acc.dtype, acc.shape)

    def update(
        self,
        function: Combiner,
        target: Tensor | LocalArray,
        indices: Sequence[Tile],
        value: Tile,
        expected: Tile | None,
    ) -> Tile:
        if isinstance(target, Tensor):
            return self._update_tensor(function, target, indices, value, expected)
        return self._update_array(function, target, indices, value, expected)

    def _repeat(self, start: Tile, stop: int, step: int, body: Callable[[Tile], None]) -> None:
        bounds = [start, self.constant(stop, i32), self.constant(step, i32)]
        block, (index,) = self.new_block([start])
        with self.inside(block):
            body(index)
            self.end_block([])
        self.loop(bounds, [], block)

    def _guarded(self, condition: Tile, body: Callable[[], list[Tile]]) -> list[Tile]:
        arms = [self.new_block()[0] for _ in range(2)]
        with self.inside(arms[0]):
            self.end_block(results := body())
        with self.inside(arms[1]):
            self.end_block([self._filled(0, result) for result in results])
        return self.branch(condition, arms, results)

    def speculate(self, arm: Block, setting: str) -> Block:
        if deferral.writes(arm):
            raise Settles(setting)
        note = {"iron.speculated": mlir_text.string(setting)}
        self._block.operations += (
            dataclasses.replace(op, attributes={**op.attributes, **note}) for op in arm.operations
        )
        return Block()

    def new_block(self, like: Sequence[Tile] = ()) -> tuple[Block, list[Tile]]:
        block = Block(_types(like))
        arguments = block.arguments
        self._nested.update(arguments)
        return block, _tiles(arguments, like)

    @contextmanager
    def inside(self, block: Block) -> Iterator[None]:
        if self.control_depth >= _MAX_CONTROL_DEPTH:
            raise CompileError(
                f"run-time loops and branches nest more than {_MAX_CONTROL_DEPTH} deep",
                "an elif, and whatever follows a conditional return, break or continue, counts too",
            )
        outer, self._block = self._block, block
        self.control_depth += 1
        try:
            yield
        finally:
            self._block = outer
            self.control_depth -= 1

    def is_used(self, tile: Tile) -> bool:
        return bool(tile._handle.is_used)

    def end_block(self, results: Sequence[Tile]) -> None:
        self._op("scf.yield", results)
        self._yielded[self._block] = results

    def loop(self, bounds: Sequence[Tile], initial: Sequence[Tile], body: Block) -> list[Tile]:
        return _tiles(self._op("scf.for", [*bounds, *initial], _types(initial), [body]), initial)

    def branch(self, condition: Tile, arms: Sequence[Block], like: Sequence[Tile]) -> list[Tile]:
        types = _types(like)
        results = self._op("scf.if", [condition], types, arms)
        given = (self._yielded.pop(arm) for arm in arms)
        for result, result_type, *choices in zip(results, types, *given, strict=True):
            operands = [tile._handle for tile in (condition, *choices)]
            self._remember(result, Recipe("arith.select", operands, result_type, {}))
        return _tiles(results, like)

    def either(
        self, condition: Tile, if_true: Callable[[], Tile], if_false: Callable[[], Tile]
    ) -> Tile:
        arms = [self.new_block()[0], self.new_block()[0]]
        for block, arm in zip(arms, (if_true, if_false), strict=True):
            with self.inside(block):
                self.end_block([result := arm()])
        return self.branch(condition, arms, [result])[0]

    def iterate(
        self, count: int, state: Sequence[Tile], body: Callable[..., Sequence[Tile]]
    ) -> Sequence[Tile]:
        bounds = [self.constant(bound, i32) for bound in (0, count, 1)]
        block, (_, *carried) = self.new_block([bounds[0], *state])
        with self.inside(block):
            self.end_block(body(*carried))
        return self.loop(bounds, state, block)

    def end_iteration(self, again: Tile, results: Sequence[Tile]) -> None:
        self._op("scf.condition", [again, *results])

    def repeat(self, initial: Sequence[Tile], body: Block, like: Sequence[Tile]) -> list[Tile]:
        back, results = self.new_block(like)
        with self.inside(back):
            self.end_block(results[: len(initial)])
        return _tiles(self._op("scf.while", initial, _types(like), [body, back]), like)

    def return_unless(self, condition: Tile) -> None:
        self._guards.append((self._block, condition, self.place))
        self._block, _ = self.new_block()

    def end_kernel(self) -> None:
        """Closes the branch that each `return_unless` opened."""
        for outer, condition, place in reversed(self._guards):
            arms = [self._block, self.new_block()[0]]
            for arm in arms:
                with self.inside(arm):
                    self.end_block([])
            kernel_place, self._block, self.place = self.place, outer, place
            self.branch(condition, arms, [])
            self.place = kernel_place


def _types(tiles: Sequence[Tile]) -> list[str]:
    return [mlir_text.value_type(tile.dtype, tile.shape) for tile in tiles]


def _tiles(values: Sequence[Value], like: Sequence[Tile]) -> list[Tile]:
    return [Tile(value, tile.dtype, tile.shape) for value, tile in zip(values, like, strict=True)]
