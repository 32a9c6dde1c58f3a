"""What `@iron.cases` declares of a kernel."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from .dtypes import DType

type Case = Mapping[str, Any]
type Tolerance = float | Mapping[DType, float] | None


@dataclass(frozen=True)
class Cases:
    reference: Callable[..., Any]
    tests: tuple[Case, ...]
    benchmarks: tuple[Case, ...]
    inputs: Callable[..., Mapping[str, object]] | None
    tolerance: Tolerance | Callable[..., Tolerance]
    independent: tuple[str, ...]
