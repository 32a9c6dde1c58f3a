"""The builder that emits the `iron`, `arith`, `math` and `scf` dialects."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from .. import _dtypes
from .._compiler import Block, Value
from .._dtypes import DType, f32, i32, u8
from .._errors import CompileError
from .._language.builder import Builder
from .._language.values import Number, Shape, Tensor, Tile
from . import mlir_text
from .ir import Module, Place

_MAX_OPS = 50_000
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
    "maximum": ("arith.maximumf", "arith.maxsi", "arith.maxui", "arith.ori"),
    "minimum": ("arith.minimumf", "arith.minsi", "arith.minui", "arith.andi"),
    "bitwise_and": ("", "arith.andi", "arith.andi", "arith.andi"),
    "bitwise_or": ("", "arith.ori", "arith.ori", "arith.ori"),
    "bitwise_xor": ("", "arith.xori", "arith.xori", "arith.xori"),
    "negative": ("arith.negf",),
    "absolute": ("math.absf", "math.absi"),
    "exp": ("math.exp",),
    "tanh": ("math.tanh",),
    "erf": ("math.erf",),
    "sqrt": ("math.sqrt",),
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


class IRBuilder(Builder):
    def __init__(self, module: Module, block: Block, place: Place, dims: set[str]) -> None:
        super().__init__()
        self.place = place
        """Where the walk is, which new ops take as their location."""
        self._module = module
        self._block = block
        self._dims = dims
        self._op_count = 0
        self._guards: list[tuple[Block, Tile]] = []

    def constant(self, value: Number, dtype: DType) -> Tile:
        return self._tile("arith.constant", [], dtype, (), value=mlir_text.number(value, dtype))

    def dimension(self, name: str) -> Tile:
        if name not in self._dims:
            raise CompileError(
                f"the dimension {name} is not an axis of any of this kernel's tensors",
                "a call gives a dimension its size through a tensor's shape",
            )
        return self._tile("iron.dim", [], i32, (), name=mlir_text.string(name))

    def grid(self, extents: Sequence[Tile]) -> None:
        self._op("iron.grid", extents)

    def program_id(self, axis: int) -> Tile:
        return self._tile("iron.program_id", [], i32, (), axis=str(axis))

    def load(self, tensor: Tensor, offsets: Sequence[Tile], shape: Shape, pad: Tile | None) -> Tile:
        stored = _stored_dtype(tensor)
        pads = [] if pad is None else [self.cast(pad, stored)]
        segments = mlir_text.dense_array("i32", [1, len(offsets), len(pads)])
        operands: list[Tile | Tensor] = [tensor, *offsets, *pads]
        tile = self._tile("iron.load", operands, stored, shape, operandSegmentSizes=segments)
        return self.cast(tile, tensor.dtype)

    def store(self, tensor: Tensor, offsets: Sequence[Tile], tile: Tile) -> None:
        self._op("iron.store", [self.cast(tile, _stored_dtype(tensor)), tensor, *offsets])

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
            name = "fptosi" if dtype.kind == "int" else "fptoui"
        elif dtype.kind == "float":
            name = "sitofp" if source.kind == "int" else "uitofp"
        elif dtype.bits < source.bits:
            name = "trunci"
        else:
            name = "extsi" if source.kind == "int" else "extui"
        return self._tile(f"arith.{name}", [tile], dtype, tile.shape)

    def elementwise(self, function: str, *operands: Tile) -> Tile:
        first, last, kind = operands[0], operands[-1], operands[0].dtype.kind
        apply = self.elementwise
        match function, kind:
            case "negative", "int" | "uint":
                return apply("subtract", self._filled(0, first), first)
            case "invert", _:
                return apply("bitwise_xor", first, self._filled(-1, first))
            case "remainder", "int":
                quotient = apply("floor_divide", first, last)
                return apply("subtract", first, apply("multiply", quotient, last))
            case "ceil_divide", "uint":
                is_inexact = self.cast(apply("remainder", first, last), _dtypes.bool)
                quotient = apply("floor_divide", first, last)
                return apply("add", quotient, self.cast(is_inexact, first.dtype))
        return self._tile(_ELEMENTWISE[function][_COLUMN[kind]], operands, first.dtype, first.shape)

    def compare(self, function: str, left: Tile, right: Tile) -> Tile:
        if left.dtype.kind == "bool":
            left, right = self.cast(left, i32), self.cast(right, i32)
        name = "arith.cmpf" if left.dtype.kind == "float" else "arith.cmpi"
        predicate = str(_PREDICATES[function][_COLUMN[left.dtype.kind]])
        return self._tile(name, [left, right], _dtypes.bool, left.shape, predicate=predicate)

    def select(self, condition: Tile, if_true: Tile, if_false: Tile) -> Tile:
        operands = [condition, if_true, if_false]
        return self._tile("arith.select", operands, if_true.dtype, if_true.shape)

    def dot(self, left: Tile, right: Tile, acc: Tile) -> Tile:
        return self._tile("iron.dot", [left, right, acc], acc.dtype, acc.shape)

    # Control flow: fill each block, and then make the op that holds it.

    def new_block(self, like: Sequence[Tile] = ()) -> tuple[Block, list[Tile]]:
        """A block, and its arguments, which have the types of `like`."""
        block = self._module.handle.new_block(_types(like))
        return block, _tiles(block.arguments(), like)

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
        return bool(tile._handle.is_used())

    def end_block(self, results: Sequence[Tile]) -> None:
        self._op("scf.yield", results)

    def loop(self, bounds: Sequence[Tile], initial: Sequence[Tile], body: Block) -> list[Tile]:
        """`bounds` are the start, the stop and a positive step."""
        return _tiles(self._op("scf.for", [*bounds, *initial], _types(initial), [body]), initial)

    def branch(self, condition: Tile, arms: Sequence[Block], like: Sequence[Tile]) -> list[Tile]:
        return _tiles(self._op("scf.if", [condition], _types(like), arms), like)

    def end_trip(self, again: Tile, results: Sequence[Tile]) -> None:
        self._op("scf.condition", [again, *results])

    def repeat(self, initial: Sequence[Tile], body: Block, like: Sequence[Tile]) -> list[Tile]:
        """Runs `body` at least once. The first results of its `end_trip` start the next trip."""
        back, results = self.new_block(like)
        with self.inside(back):
            self.end_block(results[: len(initial)])
        return _tiles(self._op("scf.while", initial, _types(like), [body, back]), like)

    def return_unless(self, condition: Tile) -> None:
        self._guards.append((self._block, condition))
        self._block, _ = self.new_block()

    def end_kernel(self) -> None:
        """Closes the branch that each `return_unless` opened."""
        for outer, condition in reversed(self._guards):
            arms = [self._block, self.new_block()[0]]
            for arm in arms:
                with self.inside(arm):
                    self.end_block([])
            self._block = outer
            self.branch(condition, arms, [])

    def _filled(self, value: Number, like: Tile) -> Tile:
        scalar = self.constant(value, like.dtype)
        return self.splat(scalar, like.shape) if like.shape else scalar

    def _tile(
        self, op: str, operands: Sequence[Tile | Tensor], dtype: DType, shape: Shape, **attrs: str
    ) -> Tile:
        (result,) = self._op(op, operands, [mlir_text.value_type(dtype, shape)], [], **attrs)
        return Tile(result, dtype, shape)

    def _op(
        self,
        op: str,
        operands: Sequence[Tile | Tensor],
        types: Sequence[str] = (),
        regions: Sequence[Block] = (),
        /,
        **attrs: str,
    ) -> list[Value]:
        self._op_count += 1
        if self._op_count > _MAX_OPS:
            raise CompileError(f"this kernel grows past the limit of {_MAX_OPS} operations")
        values = [operand._handle for operand in operands]
        made = self._module.append(self._block, self.place, op, values, types, attrs, regions)
        return made.results()


def _stored_dtype(tensor: Tensor) -> DType:
    return u8 if tensor.dtype.kind == "bool" else tensor.dtype


def _types(tiles: Sequence[Tile]) -> list[str]:
    return [mlir_text.value_type(tile.dtype, tile.shape) for tile in tiles]


def _tiles(values: Sequence[Value], like: Sequence[Tile]) -> list[Tile]:
    return [Tile(value, tile.dtype, tile.shape) for value, tile in zip(values, like, strict=True)]
