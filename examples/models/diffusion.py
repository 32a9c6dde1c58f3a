"""Two blocks of an image generator, on `iron.ops` alone. Run alone, it tries them on random data.

Each takes its weights by name, in PyTorch's layouts.
"""

from collections.abc import Mapping

import numpy as np

import iron
from iron import Array, ops

GROUPS = 32


def transformer_block(
    x: Array, condition: Array, positions: Array, cu_seqlens: Array, w: Mapping[str, Array]
) -> Array:
    """`x` is (tokens, width): several images' tokens, packed, which `cu_seqlens` tells apart.

    `condition`, such as the embedding of the time step, modulates them all.
    """
    (tokens, width), (head_size,) = x.shape, w["q_norm"].shape
    modulation = ops.linear(ops.silu(condition), w["modulation"], w["modulation_bias"])
    (shift, scale, gate), (mlp_shift, mlp_scale, mlp_gate) = modulation.reshape(2, 3, width)

    qkv = ops.linear(ops.rms_norm(x, scale=scale, shift=shift), w["qkv"])
    q, k, v = qkv.reshape(1, tokens, 3, -1, head_size).transpose(2, 0, 3, 1, 4)
    ops.rope(q, positions, interleaved=True, norm_weight=w["q_norm"], out=q)
    ops.rope(k, positions, interleaved=True, norm_weight=w["k_norm"], out=k)
    mixed = iron.asarray(np.zeros(x.shape), x.dtype)
    by_head = mixed.reshape(1, tokens, -1, head_size).transpose(0, 2, 1, 3)
    ops.attention(q, k, v, cu_seqlens_q=cu_seqlens, out=by_head)
    x = ops.linear(mixed, w["output"], gate=gate, residual=x)

    normed = ops.rms_norm(x, scale=mlp_scale, shift=mlp_shift)
    hidden = ops.linear(normed, w["gate"], activation="silu", up=w["up"])
    return ops.linear(hidden, w["down"], gate=mlp_gate, residual=x)


def decoder_block(x: Array, w: Mapping[str, Array]) -> Array:
    """A VAE's residual block on NCHW images, and then its upsampler."""

    def conv(h: Array, name: str) -> Array:
        return ops.conv2d(h, w[name], w[f"{name}_bias"], padding=w[name].shape[-1] // 2)

    def norm(h: Array, name: str) -> Array:
        return ops.group_norm(h, GROUPS, w[name], w[f"{name}_bias"], 1e-6, activation="silu")

    h = conv(norm(conv(norm(x, "norm1"), "conv1"), "norm2"), "conv2")
    h = ops.add(conv(x, "shortcut"), h)
    return conv(ops.upsample_nearest(h, 2), "upsampler")


def random_weights(rng: np.random.Generator, **shapes: tuple[int, ...]) -> dict[str, Array]:
    """In bf16, at sizes that keep activations near 1."""

    def draw(name: str, shape: tuple[int, ...]) -> np.ndarray:
        if len(shape) > 1:
            return rng.normal(0, np.prod(shape[1:]) ** -0.5, shape)
        return rng.normal(0 if name.endswith("_bias") else 1, 0.2, shape)

    return {name: iron.asarray(draw(name, shape), iron.bf16) for name, shape in shapes.items()}


def random_transformer_inputs(rng: np.random.Generator) -> tuple:
    lengths, width, head_size, hidden = (45, 70, 9), 192, 64, 320
    weights = random_weights(
        rng,
        modulation=(6 * width, width),
        modulation_bias=(6 * width,),
        qkv=(3 * width, width),
        q_norm=(head_size,),
        k_norm=(head_size,),
        output=(width, width),
        gate=(hidden, width),
        up=(hidden, width),
        down=(width, hidden),
    )
    return (
        iron.asarray(rng.standard_normal((sum(lengths), width)), iron.bf16),
        iron.asarray(rng.standard_normal(width), iron.bf16),
        iron.asarray(np.concatenate([np.arange(length) for length in lengths]), iron.i32),
        iron.asarray(np.cumsum([0, *lengths]), iron.i32),
        weights,
    )


def random_decoder_inputs(rng: np.random.Generator) -> tuple:
    wide, narrow = 3 * GROUPS, 2 * GROUPS
    shapes = {
        "norm1": (wide,),
        "conv1": (narrow, wide, 3, 3),
        "norm2": (narrow,),
        "conv2": (narrow, narrow, 3, 3),
        "shortcut": (narrow, wide, 1, 1),
        "upsampler": (narrow, narrow, 3, 3),
    }
    biases = {f"{name}_bias": shape[:1] for name, shape in shapes.items()}
    x = iron.asarray(rng.standard_normal((2, wide, 9, 13)), iron.bf16)
    return x, random_weights(rng, **shapes, **biases)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    for block, inputs in (
        (transformer_block, random_transformer_inputs(rng)),
        (decoder_block, random_decoder_inputs(rng)),
    ):
        y = block(*inputs).numpy().astype(np.float32)
        print(f"{block.__name__}: {inputs[0].shape} to {y.shape}, with deviation {y.std():.2f}")
