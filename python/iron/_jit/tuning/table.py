"""What tuning found for one kernel or op: the variants to keep, and the shapes that each serves."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..._core.annotations import Setting, setting_of
from ..._core.formats import Format
from ..._core.precision import PRECISION
from ..._core.signature import Settings, Signature
from ..._runtime.device import TIERS

type Shape = Mapping[str, int]
type Box = Mapping[str, tuple[int | None, int | None]]
"""Inclusive ranges of dimensions, or of products such as "M * N". None is an open end."""

TOLERANCE = 0.03
LIBRARY = "iron.ops"
"""The names of the library's tables start with this."""

_BOXES_A_RULE, _BOUNDS_A_RULE = 12, 144
"""Keep a rule within the manifest's limits on an expression."""


@dataclass(frozen=True)
class Config:
    """One way to compile a kernel. An op's has only a tuning."""

    tuning: tuple[tuple[str, Setting], ...]
    schedule: tuple[tuple[str, Setting], ...] = ()
    up_to: str = TIERS[-1]
    any_alignment: bool = False

    def __str__(self) -> str:
        parts = [f"{name}={value}" for name, value in (*self.tuning, *self.schedule)]
        parts += [f"up to {self.up_to}"] * (self.up_to != TIERS[-1])
        return (" ".join(parts) or "defaults") + ", any alignment" * self.any_alignment


@dataclass(frozen=True)
class Tuned:
    config: Config
    tier: str | None
    """The tier that it was timed on. An op has none."""
    boxes: Sequence[Box]

    def rules(self) -> list[list[str]]:
        """The rules of each manifest variant that it takes to cover the boxes."""
        bounds = [*map(_bounds, self.boxes)]
        texts = [*map(" and ".join, bounds)]
        if "" in texts:
            return [[]]
        count = min(_BOXES_A_RULE, max(_BOUNDS_A_RULE // max(map(len, bounds), default=1), 1))
        return [[" or ".join(batch)] for batch in itertools.batched(texts, count)]


@dataclass(frozen=True)
class Measured:
    shape: Shape
    seconds: Mapping[Config, float]
    tolerance: float = TOLERANCE
    """How much slower than its best it may run, which later runs keep to."""


@dataclass(frozen=True)
class FormatTraits:
    """What makes two quantised formats want the same tuning."""

    bits_per_weight: float
    slices: int

    def distance(self, other: "FormatTraits") -> float:
        return abs(self.bits_per_weight - other.bits_per_weight) + abs(self.slices - other.slices)


@dataclass(frozen=True)
class Table:
    kernel: str
    family: str
    tier: str
    """The highest that the device had."""
    constants: Mapping[str, Setting]
    variants: Sequence[Tuned]
    measured: Sequence[Measured] = ()
    """Lets a later run add shapes without timing these again."""
    device: str = ""
    formats: Mapping[str, FormatTraits] = field(default_factory=dict)
    """For each constant that names a format, which a reader may not know."""

    @property
    def is_fast(self) -> bool:
        return PRECISION in self.constants

    @property
    def key(self) -> tuple[str, ...]:
        return self.kernel, self.family, self.tier, repr(sorted(self.constants.items()))

    def is_for(self, constants: Mapping[str, Setting]) -> bool:
        """Whether it was made for just these, as far as it says."""
        return all(self.constants.get(name, value) == value for name, value in constants.items())

    def surrounds(self, shape: Shape) -> bool:
        """Whether each size lies within those that were timed."""
        timed = {name: [row.shape.get(name, 0) for row in self.measured] for name in shape}
        return all(sizes and min(sizes) <= shape[n] <= max(sizes) for n, sizes in timed.items())

    def config_for(self, shape: Shape) -> Config | None:
        return next((v.config for v in self.variants for b in v.boxes if _holds(b, shape)), None)


def spelt(settings: Settings) -> dict[str, Setting]:
    return {name: setting_of(value) for name, value in settings.items()}


def traits_of(settings: Settings) -> dict[str, FormatTraits]:
    return {
        name: FormatTraits(value.bits_per_weight, len(value._slices))
        for name, value in settings.items()
        if isinstance(value, Format)
    }


def shape_names(signature: Signature) -> list[str]:
    """The dimensions that every call gives at run time."""
    bound = {name for t in signature.tensors.values() if not t.optional for name in t._binds()}
    return [name for name, dim in signature.dims.items() if name in bound and not dim.values]


def factors(quantity: str) -> list[str]:
    return [name.strip() for name in quantity.split("*")]


def _holds(box: Box, shape: Shape) -> bool:
    sizes = {quantity: math.prod(shape[name] for name in factors(quantity)) for quantity in box}
    return all(
        (low or 0) <= sizes[quantity] and (high is None or sizes[quantity] <= high)
        for quantity, (low, high) in box.items()
    )


def _bounds(box: Box) -> list[str]:
    return [
        f"{' * '.join(factors(quantity))} {symbol} {bound}"
        for quantity, ends in box.items()
        for symbol, bound in zip((">=", "<="), ends, strict=True)
        if bound is not None
    ]
