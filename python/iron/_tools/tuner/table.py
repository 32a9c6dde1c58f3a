"""What tuning found for one kernel or op: the variants to keep, and the shapes that each serves."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..._core.annotations import Setting
from ..._core.precision import PRECISION
from ..._runtime.device import TIERS

type Shape = Mapping[str, int]
type Box = Mapping[str, tuple[int | None, int | None]]
"""Inclusive ranges of dimensions, or of products such as "M * N". None is an open end."""

TOLERANCE = 0.03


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


@dataclass(frozen=True)
class Measured:
    shape: Shape
    seconds: Mapping[Config, float]
    tolerance: float = TOLERANCE
    """How much slower than its best it may run, which later runs keep to."""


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
    formats: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """For each constant that names a format, which a reader may not know."""

    @property
    def is_fast(self) -> bool:
        return PRECISION in self.constants

    @property
    def key(self) -> tuple[str, ...]:
        return self.kernel, self.family, self.tier, repr(sorted(self.constants.items()))

    def surrounds(self, shape: Shape) -> bool:
        """Whether each size lies within those that were timed."""
        timed = {name: [row.shape.get(name, 0) for row in self.measured] for name in shape}
        return all(sizes and min(sizes) <= shape[n] <= max(sizes) for n, sizes in timed.items())

    def config_for(self, shape: Shape) -> Config | None:
        return next((v.config for v in self.variants for b in v.boxes if _holds(b, shape)), None)


def factors(quantity: str) -> list[str]:
    return [name.strip() for name in quantity.split("*")]


def _holds(box: Box, shape: Shape) -> bool:
    sizes = {quantity: math.prod(shape[name] for name in factors(quantity)) for quantity in box}
    return all(
        (low or 0) <= sizes[quantity] and (high is None or sizes[quantity] <= high)
        for quantity, (low, high) in box.items()
    )
