"""A kernel's text as it grows: its values, their bounds, and its tensors."""

import math
import random
from contextlib import contextmanager
from dataclasses import dataclass, replace

FLOATS = {"f32": 2**24, "f16": 2**11, "bf16": 2**8}
"""Each holds every whole number up to this."""
NARROW = ("f32", "f16", "bf16", "i8", "u8", "i16", "u16", "i32", "u32", "bool")
INPUT_BOUND = 3


def bits(dtype):
    return 8 if dtype == "bool" else int(dtype.lstrip("bfiu"))


def limit(dtype):
    """The greatest magnitude that a dtype is sure to hold, wherever the sign allows."""
    if dtype in FLOATS:
        return FLOATS[dtype]
    return 1 if dtype == "bool" else 2 ** (bits(dtype) - (dtype[0] == "i")) - 1


def wide(dtype):
    """The dtype of a sum."""
    return dtype if bits(dtype) >= 32 else "f32" if dtype in FLOATS else "i32"


@dataclass(frozen=True)
class Value:
    text: str
    dtype: str
    shape: tuple
    bound: float
    """On the magnitude. It is infinite for an integer that may have wrapped."""

    def __str__(self):
        return self.text

    @property
    def size(self):
        return math.prod(self.shape)


@dataclass
class Tensor:
    name: str
    role: str
    dtype: str
    shape: list
    band: int = 0
    """In a written tensor, how much of the first axis belongs to each workgroup."""

    def __str__(self):
        return self.name


class Writer:
    def __init__(self, rng: random.Random, dtypes):
        self.rng = rng
        self.dtypes = dtypes
        self.lines = []
        self.tensors = []
        self.visible = []
        self.used = set()
        self._depth = 1
        self._count = 0

    def chance(self, probability):
        return self.rng.random() < probability

    def pick(self, *options):
        return self.rng.choice(options)

    def any_dtype(self):
        return self.pick("f32", "f16", "i32") if self.chance(0.3) else self.pick(*self.dtypes)

    def emit(self, line):
        self.lines.append("    " * self._depth + line)

    def name(self, prefix="v"):
        self._count += 1
        return f"{prefix}{self._count}"

    def let(self, text, dtype, shape, bound, *, visible=True):
        """Names an expression. A value that is visible and never used is stored in the end."""
        assert dtype not in FLOATS or bound <= 2 * FLOATS["f32"], text
        has_wrapped = dtype not in FLOATS and bound > limit(dtype)
        bound = 1 if dtype == "bool" else math.inf if has_wrapped else bound
        value = Value(self.name(), dtype, tuple(shape), bound)
        self.emit(f"{value} = {text}")
        if visible:
            self.visible.append(value)
        return value

    def recent(self, accepts=lambda value: True):
        """A visible value, most often a late one. None if none is accepted."""
        options = [value for value in self.visible if accepts(value)]
        if not options:
            return None
        value = options[-1 - min(int(self.rng.expovariate(0.8)), len(options) - 1)]
        self.used.add(value.text)
        return value

    @contextmanager
    def block(self, header):
        self.emit(header)
        count, length = len(self.visible), len(self.lines)
        self._depth += 1
        yield
        if len(self.lines) == length:
            self.emit("pass")
        self._depth -= 1
        del self.visible[count:]

    def tamed(self, value, bound):
        """An expression of the same type, within a bound of at least 3."""
        if value.bound <= bound:
            return value
        if value.dtype[0] == "u":
            modulus = self.pick(4, min(bound, 100) | 1)
            return replace(value, text=f"({value} % {modulus})", bound=modulus - 1)
        half = self.pick(3, min(bound, 50))
        if value.dtype not in FLOATS:
            text = f"({value} % {2 * half + 1} - {half})"
        elif self.chance(0.3):
            text = f"iron.minimum(iron.maximum({value}, {-half}), {half})"
        else:
            whole = f"{value}.astype(iron.i32) % {2 * half + 1} - {half}"
            text = f"({whole}).astype(iron.{value.dtype})"
        return replace(value, text=text, bound=half)

    def converted(self, value, dtype, bound=math.inf):
        """An expression of a dtype and within a bound, by casts whose results are specified."""
        if value.dtype == dtype:
            return self.tamed(value, bound)
        if dtype in FLOATS:
            value = self.tamed(value, FLOATS["f32"] if dtype != "f16" else 60000)
            # The cast itself may round.
            new_bound = value.bound if value.bound <= limit(dtype) else value.bound * 1.01
        elif dtype == "bool":
            new_bound = 1
        elif value.dtype in FLOATS:
            value = self.tamed(value, limit(dtype))
            if dtype[0] == "u":
                value = replace(value, text=f"iron.abs({value})")
            new_bound = value.bound
        else:
            may_wrap = value.bound > limit(dtype) or (value.dtype[0], dtype[0]) == ("i", "u")
            new_bound = math.inf if may_wrap else value.bound
        return self.tamed(
            Value(f"{value}.astype(iron.{dtype})", dtype, value.shape, new_bound), bound
        )

    def input(self, rank, dtype=None):
        """An input of that rank. The floor has eight buffers, so dtypes are only a wish."""
        inputs = [t for t in self.tensors if t.role == "In"]
        options = [t for t in inputs if len(t.shape) == rank]
        matching = [t for t in options if dtype in (None, t.dtype)]
        if options and not (rank == 2 and len(options) == 1 and not matching):
            return self.pick(*(matching or options))
        sizes = (7, 17, 24, 32, 33, 40, 48, 64, 70, 128) if rank < 3 else (5, 8, 9, 16, 32)
        shape = [self.pick(*sizes) for _ in range(rank)]
        if self.chance(0.02):
            shape[self.rng.randrange(rank)] = 0
        self.tensors.append(Tensor(self.name("x"), "In", dtype or self.any_dtype(), shape))
        return self.tensors[-1]

    def output(self, role, dtype, shape):
        """A tensor to write a tile to, whose dtype may differ, and the tile's offsets there."""
        options = [t for t in self.tensors if t.role == role]
        matching = [t for t in options if t.dtype == dtype and len(t.shape) >= len(shape)]
        # The last that can be made has every rank.
        room = (3 if role == "Out" else 1) - len(options)
        if not matching and room:
            rank = 3 if room == 1 and role == "Out" else max(len(shape), 1)
            self.tensors.append(Tensor(self.name("y"), role, dtype, [0] * rank))
            matching = self.tensors[-1:]
        tensor = self.pick(*(matching or [t for t in options if len(t.shape) >= len(shape)]))
        shape = (1,) * (len(tensor.shape) - len(shape)) + tuple(shape)
        offsets = [f"g * {tensor.name.upper()} + {tensor.band}"]
        tensor.band += shape[0] if self.chance(0.5) else -(-shape[0] // 8) * 8
        for axis, size in enumerate(shape[1:], 1):
            start = self.pick(0, 0, 0, 8, 1, -1) if size > 1 else 0
            offsets.append(str(start))
            end = start + size - (size > 2 and self.pick(0, 0, 1))
            tensor.shape[axis] = max(tensor.shape[axis], end)
        return tensor, offsets
