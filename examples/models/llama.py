"""The forward pass of a Llama-style language model, on `iron.ops` alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import iron
from iron import Array


@dataclass
class GatedUnit:
    norm: Array
    gate: Array
    up: Array
    down: Array

    def add_to(self, x: Array, eps: float, ops: Any) -> None:
        hidden = ops.rms_norm_linear(x, self.norm, self.gate, None, "silu", eps, up=self.up)
        ops.linear(hidden, self.down, residual=x, out=x)


@dataclass
class Experts:
    """A mixture of gated units, of which each token takes a few."""

    norm: Array
    router: Array
    gate_up: Array
    """Each expert's two projections, one above the other."""
    down: Array
    chosen: int

    def add_to(self, x: Array, eps: float, ops: Any) -> None:
        normed, size = ops.rms_norm(x, self.norm, eps), self.down.shape[-1]
        logits = ops.linear(normed, self.router, out_dtype=iron.f32)
        weights, experts = ops.route_experts(logits, self.chosen, renormalize=True)
        both = ops.expert_linear(normed, self.gate_up, experts)
        hidden = ops.swiglu(both[..., :size], both[..., size:])
        ops.expert_sum(ops.expert_linear(hidden, self.down, experts), weights, residual=x, out=x)


@dataclass
class Layer:
    norm: Array
    qkv: Array
    """The three projections, one above another."""
    output: Array
    mlp: GatedUnit | Experts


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
        x = self._zeros(length, width)
        qkv = self._zeros(length, (heads + 2 * kv_heads) * size)
        mixed = self._zeros(length, heads * size)

        # Views as (batch, heads, length, size), so that no launch only moves data.
        by_head, out = (t.reshape(1, length, -1, size).transpose(0, 2, 1, 3) for t in (qkv, mixed))
        q, k, v = by_head[:, :heads], by_head[:, heads:-kv_heads], by_head[:, -kv_heads:]

        ops.embedding(tokens, self.embedding, out=x)
        for layer, past in zip(self.layers, cache, strict=True):
            keys, values = past[:, :kv_heads], past[:, kv_heads:]
            ops.rms_norm_linear(x, layer.norm, layer.qkv, eps=self.eps, out=qkv)
            ops.rope_cache_write(keys, k, positions[:1], values, v, q, self.rope_base)
            ops.attention(q, keys, values, causal=True, kv_len=positions[-1:], out=out)
            ops.linear(mixed, layer.output, residual=x, out=x)
            layer.mlp.add_to(x, self.eps, ops)
        logits: Array = ops.rms_norm_linear(
            x[-1], self.norm, self.head, eps=self.eps, out_dtype=iron.f32
        )
        return logits

    def _zeros(self, *shape: int) -> Array:
        return iron.asarray(np.zeros(shape, self.norm.dtype.numpy))


def positions_of(start: int, length: int) -> Array:
    return iron.asarray(np.arange(start, start + length + 1, dtype=np.int32))
