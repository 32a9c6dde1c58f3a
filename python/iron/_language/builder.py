"""The primitives that the language is made of."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

from .._core.dtypes import DType
from .._core.errors import CompileError
from .values import LocalArray, Number, Shape, Space, Table, Tensor, Tile

type Combiner = (
    Literal["add", "multiply", "minimum", "maximum", "fmax", "exchange"]
    | Literal["bitwise_and", "bitwise_or", "bitwise_xor"]
)
"""The NumPy ufunc of that name, with its NaNs and its wrapping. `exchange` takes the new value."""


class Builder(ABC):
    """Carries out primitives. The language has checked their operands, and made shapes equal.

    Offsets, indices, sizes and strides are i32, and count elements. A *wide* dtype is f32, i32,
    u32, i64 or u64. In a kernel with `threads` each thread runs the whole kernel, and has tiles of
    its own; otherwise a workgroup runs it as one.
    """

    def __init__(self, threads: int | None = None, simd: int | None = None) -> None:
        self.threads = threads
        self.simd = simd
        self.named_values: Mapping[str, object] = {}
        """The scalars, consts and fixed dimensions, which an axis may name."""
        self.has_grid = False
        self.has_cost = False
        self.control_depth = 0
        """How many run-time loops and branches enclose the current statement."""
        self.op_count = 0
        """How many ops of IR it has made."""

    @contextmanager
    def activated(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    def note(self, result: Tile, function: str, *operands: Tile | int) -> None:  # noqa: B027
        """Says what several primitives came to: a `remainder`, a shift, or a value of a `range`."""

    # The launch.

    @abstractmethod
    def dimension(self, name: str) -> Tile: ...

    @abstractmethod
    def grid(self, extents: Sequence[Tile]) -> None:
        """An extent of 0 or less runs nothing."""

    @abstractmethod
    def program_id(self, axis: int) -> Tile: ...

    @abstractmethod
    def require(self, condition: Tile, message: str) -> None:
        """Refuses the launch, with an `ArgumentError` of `message`, unless a bool scalar holds.

        The host works it out, in 64 bits, even if the call is in a loop or a branch.
        """

    @abstractmethod
    def cost(self, flops: Tile, bytes: Tile) -> None:
        """Records the launch's work, which changes no result."""

    @abstractmethod
    def may_alias(self, first: Tensor, second: Tensor) -> None:
        """Lets two parameters be the very same view."""

    # Tensors. Elements outside a tensor read as `pad`, or zero without it, and are not written.

    @abstractmethod
    def stride(self, tensor: Tensor, axis: int) -> Tile:
        """Of a parameter, never of a view. An axis of size 0 or 1 may report anything."""

    @abstractmethod
    def subview(
        self, tensor: Tensor, offset: Tile, sizes: Sequence[Tile], strides: Sequence[Tile]
    ) -> object:
        """The handle of a view of a tensor or view, which the language wraps in a `Tensor`.

        Its element `i` is `offset + sum(i * strides)` elements past the source's first. `sizes`
        alone, not the wrapper's `shape`, say what is inside it. They are at least 0, and if one is
        0 the offset may be anything; otherwise every element is one of the source's.
        """

    @abstractmethod
    def load(self, tensor: Tensor, offsets: Sequence[Tile], shape: Shape, pad: Tile | None) -> Tile:
        """`shape` has the tensor's rank, or is () for one element."""

    @abstractmethod
    def store(self, tensor: Tensor, offsets: Sequence[Tile], tile: Tile) -> None:
        """`tile` has the tensor's dtype, and its rank or none."""

    @abstractmethod
    def gather(self, tensor: Tensor, indices: Sequence[Tile], pad: Tile | None) -> Tile:
        """`tensor[indices]`, with one index an axis: tiles of one shape, never scalars."""

    @abstractmethod
    def scatter(self, tensor: Tensor, indices: Sequence[Tile], tile: Tile) -> None:
        """`tensor[indices] = tile`, indexed as `gather` is. No two may name one element."""

    @abstractmethod
    def update(
        self,
        function: Combiner,
        target: Tensor | LocalArray,
        indices: Sequence[Tile],
        value: Tile,
        expected: Tile | None,
    ) -> Tile:
        """`function.at(target, indices, value)`, each element indivisibly.

        There is one index an axis, in the shape of `value`, which has the target's dtype: of at
        most 32 bits, and not bool. With `expected`, an `exchange` happens only if the old value has
        those bits. An array is shared, and `value` is then a scalar. It returns the old values, and
        zero outside the target.
        """

    # Making and rearranging tiles.

    @abstractmethod
    def constant(self, value: Number, dtype: DType) -> Tile:
        """A scalar. An integer is in range; a float is rounded to the dtype."""

    @abstractmethod
    def splat(self, scalar: Tile, shape: Shape) -> Tile: ...

    @abstractmethod
    def iota(self, length: int) -> Tile: ...

    @abstractmethod
    def expand_dims(self, tile: Tile, axis: int) -> Tile: ...

    @abstractmethod
    def broadcast(self, tile: Tile, shape: Shape) -> Tile:
        """Stretches axes of size 1. The rank stays the same."""

    @abstractmethod
    def transpose(self, tile: Tile, permutation: Sequence[int]) -> Tile: ...

    @abstractmethod
    def reshape(self, tile: Tile, shape: Shape) -> Tile:
        """In row-major order. Neither shape is ()."""

    @abstractmethod
    def slice(self, tile: Tile, ranges: Sequence[range]) -> Tile:
        """`tile[np.ix_(*ranges)]`. No range is empty, or leaves its axis."""

    @abstractmethod
    def concatenate(self, tiles: Sequence[Tile], axis: int) -> Tile: ...

    @abstractmethod
    def take(self, tile: Tile, indices: Sequence[Tile]) -> Tile:
        """`tile[indices]`, with one index an axis, all of one shape, which may be ().

        An index that is negative or past the end gives zero.
        """

    @abstractmethod
    def lookup(self, table: Table, index: Tile) -> Tile:
        """`table._elements[index]`, which is flat. Outside it, as for `take`, is zero."""

    # Arithmetic.

    @abstractmethod
    def cast(self, tile: Tile, dtype: DType) -> Tile:
        """As NumPy's `astype`, to a different dtype."""

    @abstractmethod
    def bitcast(self, tile: Tile, dtype: DType) -> Tile:
        """As NumPy's `view`, to a different dtype of the same width. Neither is bool."""

    @abstractmethod
    def elementwise(self, function: str, *operands: Tile) -> Tile:
        """Applies a function, under NumPy's name, to operands of the result's dtype.

        The count of a `left_shift` or `right_shift` is from 0 to one less than the width.
        `isnan` and `isinf` give bool. NumPy lacks `rsqrt`, `fma`, `erf`, `erfinv`, `sigmoid`,
        `mul_hi`, which is for 32-bit integers, and `packed_dot`, which is for i32.
        """

    @abstractmethod
    def unfused_product(self, left: Tile, right: Tile) -> Tile:
        """A product of f32 that is rounded before anything is added to it."""

    @abstractmethod
    def compare(self, function: str, left: Tile, right: Tile) -> Tile:
        """`less`, `equal` and so on, as NumPy names them."""

    @abstractmethod
    def select(self, condition: Tile, if_true: Tile, if_false: Tile) -> Tile: ...

    @abstractmethod
    def either(
        self, condition: Tile, if_true: Callable[[], Tile], if_false: Callable[[], Tile]
    ) -> Tile:
        """Branches on a bool scalar. The arms give tiles of one dtype and shape."""

    @abstractmethod
    def iterate(
        self, count: int, state: Sequence[Tile], body: Callable[..., Sequence[Tile]]
    ) -> Sequence[Tile]:
        """A run-time loop of `state = body(*state)`, which keeps each tile's dtype and shape."""

    @abstractmethod
    def reduce(self, function: Combiner, tile: Tile, axis: int) -> Tile:
        """`function.reduce(tile, axis, tile.dtype)`, in any order. The dtype is wide."""

    @abstractmethod
    def scan(self, function: Combiner, tile: Tile, axis: int) -> Tile:
        """`function.accumulate(tile, axis, tile.dtype)`, in any order. The dtype is wide."""

    @abstractmethod
    def dot(self, left: Tile, right: Tile, acc: Tile) -> Tile:
        """`acc + left @ right`, of matrices, in the dtype of `acc`: f32, or i32, which wraps."""

    # The thread level, which only kernels with `threads` reach. Every operand is a scalar.

    @abstractmethod
    def thread_id(self) -> Tile: ...

    @abstractmethod
    def return_unless(self, condition: Tile) -> None:
        """The threads for which a bool is false leave the kernel. No loop or branch encloses it."""

    @abstractmethod
    def barrier(self) -> None:
        """Waits for the whole workgroup, and shows it each thread's writes, to tensors too."""

    @abstractmethod
    def allocate(self, shape: Shape, dtype: DType, space: Space) -> LocalArray:
        """An array of zeros, for this thread or for the workgroup.

        All threads that make the same call of a kernel's source get the same shared array. No
        run-time loop or branch encloses such a call, though one may enclose a private array's.
        """

    @abstractmethod
    def read(self, array: LocalArray, indices: Sequence[Tile]) -> Tile:
        """There is one index an axis. If any is outside its axis, the result is zero."""

    @abstractmethod
    def write(self, array: LocalArray, indices: Sequence[Tile], value: Tile) -> None:
        """There is one index an axis. If any is outside its axis, nothing is written."""

    @abstractmethod
    def workgroup_reduce(self, function: Combiner, value: Tile) -> Tile:
        """Combines a wide value from every thread. It is no barrier for the author's memory."""

    @abstractmethod
    def simd_size(self) -> Tile:
        """`simd` if the kernel has it, and otherwise any power of two that divides `threads`."""

    @abstractmethod
    def simd_lane(self) -> Tile:
        """`thread_id() % simd_size()`."""

    @abstractmethod
    def simd_id(self) -> Tile:
        """`thread_id() // simd_size()`. The threads that agree on it make a SIMD group."""

    @abstractmethod
    def simd_reduce(self, function: Combiner, value: Tile) -> Tile:
        """Combines a wide value from every lane of the SIMD group."""

    @abstractmethod
    def simd_scan(self, function: Combiner, value: Tile) -> Tile:
        """Combines the wide values of this lane and those before it."""

    @abstractmethod
    def simd_shuffle(self, value: Tile, lane: Tile, *, xor: bool) -> Tile:
        """The wide value of lane `lane`, or with `xor` `simd_lane() ^ lane`, modulo the size."""


_current: ContextVar[Builder | None] = ContextVar("iron_builder", default=None)


def is_in_kernel() -> bool:
    return _current.get() is not None


def builder() -> Builder:
    """The builder of the kernel that this thread is in."""
    if (current := _current.get()) is None:
        raise CompileError(
            "this function works only inside a kernel", "decorate its caller with @iron.kernel"
        )
    return current
