"""Iron's kernel library. docs/library.md describes each entry."""

from ._linear import linear
from ._matmul import matmul

__all__ = ["linear", "matmul"]
