"""Real language models' shapes, with random q4_0 weights."""

import dataclasses
from dataclasses import dataclass

import numpy as np

import iron
from iron._runtime.array import Array, HostArray
from llama import Experts, GatedUnit, Layer, Llama

ROPE_BASE, EPS = 500000.0, 1e-5
_BLOCK = 32


@dataclass(frozen=True)
class ModelShape:
    layers: int
    width: int
    heads: int
    kv_heads: int
    head_size: int
    hidden: int
    vocabulary: int
    experts: int = 0
    chosen: int = 0

    def shrunk(self, factor: int) -> "ModelShape":
        kv_heads = max(self.kv_heads // factor, 1)
        return dataclasses.replace(
            self,
            layers=max(self.layers // factor, 1),
            width=self.width * kv_heads // self.kv_heads,
            heads=self.heads * kv_heads // self.kv_heads,
            kv_heads=kv_heads,
            hidden=max(self.hidden // factor // _BLOCK, 1) * _BLOCK,
            vocabulary=max(self.vocabulary // factor, 1),
            experts=max(self.experts // factor, self.chosen),
        )


MODELS = {
    "1b": ModelShape(16, 2048, 32, 8, 64, 8192, 128256),  # Llama 3.2
    "8b": ModelShape(32, 4096, 32, 8, 128, 14336, 128256),  # Llama 3.1
    # Qwen3 30B-A3B, with a quarter of its layers.
    "experts": ModelShape(12, 2048, 32, 4, 128, 768, 151936, experts=128, chosen=8),
}


def random_blocks(rng: np.random.Generator, *shape: int) -> HostArray:
    """A row's bytes are its last axis. A product is about as large as its input."""
    *rows, length = shape
    blocks = rng.integers(2**16, size=(*rows, length // _BLOCK, 9), dtype=np.uint16)
    scale = np.float16(1 / (4.6 * length**0.5)).view(np.uint16)
    blocks[..., 0] = blocks[..., 0] & 0x8000 | scale
    return blocks.view(np.uint8).reshape(*rows, -1)


def random_router(rng: np.random.Generator, shape: ModelShape) -> HostArray:
    """Routers are not quantised."""
    return rng.normal(0, shape.width**-0.5, (shape.experts, shape.width)).astype(np.float32)


def random_model(rng: np.random.Generator, shape: ModelShape) -> Llama:
    width, hidden, size = shape.width, shape.hidden, shape.head_size

    def matrix(*sizes: int) -> Array:
        return iron.quant.from_gguf(random_blocks(rng, *sizes), "q4_0", sizes)

    def norm() -> Array:
        return iron.asarray(rng.uniform(0.5, 1.5, width), iron.f16)

    def mlp() -> GatedUnit | Experts:
        if not (count := shape.experts):
            gate, up = matrix(hidden, width), matrix(hidden, width)
            return GatedUnit(norm(), gate, up, matrix(width, hidden))
        router = iron.asarray(random_router(rng, shape), iron.f16)
        gate_up, down = matrix(count, 2 * hidden, width), matrix(count, width, hidden)
        return Experts(norm(), router, gate_up, down, shape.chosen)

    projections = (shape.heads + 2 * shape.kv_heads) * size
    layers = [
        Layer(norm(), matrix(projections, width), matrix(width, shape.heads * size), mlp())
        for _ in range(shape.layers)
    ]
    table = matrix(shape.vocabulary, width)
    return Llama(table, layers, norm(), table, shape.heads, shape.kv_heads, size, ROPE_BASE, EPS)
