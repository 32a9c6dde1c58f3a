"""What `range` gives in a kernel, and how many iterations it makes. No step here can overflow."""

from dataclasses import dataclass

from .._core.axes import MAX_INDEX
from .._core.dtypes import DType, i32, i64, u32, u64
from .._core.errors import CompileError
from .._language.maths import maximum, minimum, where
from .._language.promotion import as_index, as_operand, convert, dtype_of, fits
from .._language.values import Tile

type _Int = Tile | int


@dataclass(frozen=True)
class Range:
    start: _Int
    stop: _Int
    step: _Int
    dtype: DType
    """The counter's, which holds both bounds, or else every value of a constant range."""
    is_reversed: bool = False

    @property
    def constant(self) -> range | None:
        """The same for Python, if its bounds are known at compile time."""
        match self.start, self.stop, self.step:
            case int(start), int(stop), int(step):
                return range(start, stop, step)[:: -1 if self.is_reversed else 1]
        return None

    @property
    def counts_up_in_i32(self) -> bool:
        """Whether `scf.for` can take its bounds and step as they are."""
        rises = isinstance(self.step, int) and 0 < self.step <= MAX_INDEX and not self.is_reversed
        return rises and all(_holds(i32, bound) for bound in (self.start, self.stop))

    @property
    def unsigned(self) -> DType:
        """The dtype of its span, and so of its number of iterations."""
        return u64 if self.dtype.bits == 64 else u32

    def iterations(self) -> Tile:
        """A run-time step of 0 makes none, and so cannot hang."""
        most = 2**self.dtype.bits - 1
        if (known := self.constant) is not None:
            count = (known[-1] - known[0]) // known.step + 1 if known else 0
            return convert(min(count, most), self.unsigned)
        start, stop, step = (
            convert(self.start, self.dtype),
            convert(self.stop, self.dtype),
            self.step,
        )
        size: _Int
        if isinstance(step, int):
            low, high = (start, stop) if step > 0 else (stop, start)
            size, runs = min(abs(step), most), low < high
        else:
            low, high = where(step > 0, start, stop), where(step > 0, stop, start)
            size, runs = self._size_of(step), (low < high) & (step != 0)
        return where(runs, (self._bits(high) - self._bits(low) - 1) // size + 1, 0)

    def counter(self, done: Tile, count: Tile) -> Tile:
        """Its value after `done` iterations. The sum may wrap, but ends between the bounds."""
        steps = count - 1 - done if self.is_reversed else done
        return (self._bits(self.start) + steps * self._bits(self.step)).astype(self.dtype)

    def _bits(self, value: _Int) -> Tile:
        return convert(
            value if isinstance(value, Tile) else value % 2**self.dtype.bits, self.unsigned
        )

    def _size_of(self, step: Tile) -> Tile:
        """At least 1, and at most what the span's dtype holds."""
        bits = u64 if step.dtype.bits == 64 else u32
        size = where(step < 0, 0 - step.astype(bits), step.astype(bits))
        if step.dtype.bits > self.dtype.bits:
            size = minimum(size, 2**self.dtype.bits - 1)
        return maximum(self._bits(size), 1)


def make_range(*bounds: object) -> Range:
    if not 1 <= len(bounds) <= 3:
        raise CompileError(f"range takes one to three arguments, not {len(bounds)}")
    given = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    start, stop = (_as_int(bound, "a bound of a range") for bound in given[:2])
    step = int(given[2]) if isinstance(given[2], int) else _as_int(given[2], "the step of a range")
    if isinstance(step, int) and step == 0:
        raise CompileError("the step of a range cannot be 0")
    ends: tuple[_Int, ...] = (start, stop)
    if isinstance(start, int) and isinstance(stop, int) and isinstance(step, int):
        values = range(start, stop, step)
        ends = (values[0], values[-1]) if values else ()
    for dtype in (i32, u32, i64, u64):
        # A Python integer is unsigned only beside a value that is, or past every signed dtype.
        if dtype is u32 and not any(isinstance(end, Tile) for end in ends):
            continue
        if all(_holds(dtype, end) for end in ends):
            return Range(start, stop, step, dtype)
    raise CompileError(
        "no integer dtype holds both bounds of this range", "convert one of them with .astype"
    )


def _as_int(value: object, role: str) -> _Int:
    operand = as_operand(value)
    if (
        isinstance(operand, Tile)
        and not operand.shape
        and dtype_of(operand).kind in ("int", "uint")
    ):
        return operand
    return operand if type(operand) is int else as_index(operand, role)


def _holds(dtype: DType, value: _Int) -> bool:
    if isinstance(value, int):
        return fits(value, dtype)
    if value.dtype.kind == dtype.kind:
        return value.dtype.bits <= dtype.bits
    return value.dtype.kind == "uint" and value.dtype.bits < dtype.bits
