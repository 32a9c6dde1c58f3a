"""All that the compiler needs to know of a kernel."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .annotations import Choice, Setting
from .divisible import Divisible
from .function import Function
from .signature import Settings, Signature
from .source import Source


@dataclass(frozen=True)
class Definition:
    name: str
    source: Source
    signature: Signature
    tunes: Mapping[str, tuple[Choice, ...]]
    """The signature's, unless a test or a benchmark has overridden them."""
    schedule: Mapping[str, Setting] = field(default_factory=dict)
    attributes: Mapping[str, int] = field(default_factory=dict)
    """The kernel op's `by_address` and `max_registers`, for tests and the tuner."""
    typical: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    """For some dimensions and scalars, the least and the most that they usually are."""
    divisible: Divisible = field(default_factory=dict)
    threads: int | None = None
    simd: int | None = None
    is_op: bool = False
    tuned_as: str | None = None
    """Its name in tuning files, which exports and the linker keep. None if they do not apply."""
    is_always_fast: bool = False
    """Whether it is an op that has no steps for exact calls."""
    is_private: bool = False
    """Whether it is an op's callee, whose name ends in a number, as in `partial.1`."""

    @property
    def own_name(self) -> str:
        """As its author knows it."""
        return self.name.rpartition(".")[0] if self.is_private else self.name

    @property
    def is_in_library(self) -> bool:
        return str(self.source.function.__globals__.get("__name__")).startswith("iron.ops.")

    def writes_all(self, constants: Settings) -> bool:
        """Whether each call is known to write all its outputs, and all the scratch that it reads.

        The library's do, unless the bounds of packed sequences decide what is written.
        """
        is_packed = any(given for name, given in constants.items() if name.startswith("cu_seqlens"))
        return self.is_in_library and not is_packed


class Entry(Function):
    """A kernel or an op."""

    _definition: Definition

    @abstractmethod
    def _interpret(self, /, *args: object, **kwargs: object) -> Any:
        """As a call, but on NumPy."""
