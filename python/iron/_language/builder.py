"""The primitives that the language is made of."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from .._dtypes import DType
from .._errors import CompileError
from .values import Number, Shape, Tensor, Tile


class Builder(ABC):
    """Carries out primitives. The language has checked their operands, and made shapes equal."""

    def __init__(self) -> None:
        self.has_grid = False
        self.control_depth = 0
        """How many run-time loops and branches enclose the current statement."""

    @contextmanager
    def activated(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    @abstractmethod
    def constant(self, value: Number, dtype: DType) -> Tile:
        """A scalar. An integer is in range; a float is rounded to the dtype."""

    @abstractmethod
    def dimension(self, name: str) -> Tile: ...

    @abstractmethod
    def grid(self, extents: Sequence[Tile]) -> None: ...

    @abstractmethod
    def program_id(self, axis: int) -> Tile: ...

    @abstractmethod
    def load(
        self, tensor: Tensor, offsets: Sequence[Tile], shape: Shape, pad: Tile | None
    ) -> Tile: ...

    @abstractmethod
    def store(self, tensor: Tensor, offsets: Sequence[Tile], tile: Tile) -> None: ...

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
    def cast(self, tile: Tile, dtype: DType) -> Tile:
        """As NumPy's `astype`, to a different dtype."""

    @abstractmethod
    def elementwise(self, function: str, *operands: Tile) -> Tile:
        """Applies a function, under NumPy's name, to operands of the result's dtype."""

    @abstractmethod
    def compare(self, function: str, left: Tile, right: Tile) -> Tile:
        """`less`, `equal` and so on, as NumPy names them."""

    @abstractmethod
    def select(self, condition: Tile, if_true: Tile, if_false: Tile) -> Tile: ...

    @abstractmethod
    def dot(self, left: Tile, right: Tile, acc: Tile) -> Tile: ...


_current: ContextVar[Builder | None] = ContextVar("iron_builder", default=None)


def builder() -> Builder:
    """The builder of the kernel that this thread is in."""
    if (current := _current.get()) is None:
        raise CompileError(
            "this function works only inside a kernel", "decorate its caller with @iron.kernel"
        )
    return current
