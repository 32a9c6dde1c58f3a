"""The forward pass of a Llama-style language model, on `iron.ops` alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import iron
from iron import Array


@dataclass
class Layer:
    attention_norm: Array
    qkv: Array
    """The three projections, one above another."""
    output: Array
    mlp_norm: Array
    gate: Array
    up: Array
    down: Array


@dataclass
class Llama:
    """Matrices may be quantised. Activations have the dtype of the norms' weights."""

    embedding: Array
    layers: list[Layer]
    norm: Array
    head: Array
    heads: int
    kv_heads: int
    head_size: int
    rope_base: float
    eps: float

    def new_cache(self, capacity: int) -> list[Array]:
        """For each layer, the heads of its keys and then those of its values."""
        return [self._zeros(1, 2 * self.kv_heads, capacity, self.head_size) for _ in self.layers]

    def forward(
        self, tokens: Array, positions: Array, cache: list[Array], ops: Any = iron.ops
    ) -> Array:
        """Adds the tokens to the cache, and gives the last one's logits, in f32.

        `positions` has each token's, and then the next. It is a tensor so that a recording of these
        calls, which `ops` may make in place of running them, serves at any position.
        """
        length, width = len(tokens), self.embedding.shape[1]
        heads, kv_heads, size = self.heads, self.kv_heads, self.head_size
        x, normed = self._zeros(length, width), self._zeros(length, width)
        qkv = self._zeros(length, (heads + 2 * kv_heads) * size)
        mixed = self._zeros(length, heads * size)
        hidden = self._zeros(length, self.layers[0].up.shape[0])

        # Views as (batch, heads, length, size), so that no launch only moves data.
        by_head, out = (t.reshape(1, length, -1, size).transpose(0, 2, 1, 3) for t in (qkv, mixed))
        q, qk, kv = by_head[:, :heads], by_head[:, : heads + kv_heads], by_head[:, heads:]

        ops.embedding(tokens, self.embedding, out=x)
        for layer, past in zip(self.layers, cache, strict=True):
            ops.rms_norm(x, layer.attention_norm, self.eps, out=normed)
            ops.linear(normed, layer.qkv, out=qkv)
            ops.rope(qk, positions[:-1], self.rope_base, out=qk)
            ops.cache_write(past, kv, positions[:1])
            k, v = past[:, :kv_heads], past[:, kv_heads:]
            ops.attention(q, k, v, causal=True, kv_len=positions[-1:], out=out)
            ops.linear(mixed, layer.output, residual=x, out=x)

            ops.rms_norm(x, layer.mlp_norm, self.eps, out=normed)
            ops.linear(normed, layer.gate, activation="silu", up=layer.up, out=hidden)
            ops.linear(hidden, layer.down, residual=x, out=x)
        ops.rms_norm(x[-1], self.norm, self.eps, out=normed[0])
        logits: Array = ops.linear(normed[0], self.head, out_dtype=iron.f32)
        return logits

    def _zeros(self, *shape: int) -> Array:
        return iron.asarray(np.zeros(shape, self.norm.dtype.numpy))


def positions_of(start: int, length: int) -> Array:
    return iron.asarray(np.arange(start, start + length + 1, dtype=np.int32))
