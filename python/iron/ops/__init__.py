"""Iron's kernel library. docs/library.md describes each entry."""

from ._experts import expert_linear
from ._linear import linear
from ._lookup import dequantize, embedding
from ._matmul import matmul

__all__ = ["dequantize", "embedding", "expert_linear", "linear", "matmul"]
