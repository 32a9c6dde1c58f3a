"""Rows that nobody tuned for: real models' shapes, perturbed by a seed."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from random import Random

from .blocks import COMMON, FORMATS
from .rows import MOST_GEMV_ROWS, Experts, Filter, Heads, Row


@dataclass(frozen=True)
class Transformer:
    hidden: int
    feed_forward: int
    vocabulary: int
    heads: Heads


TRANSFORMERS = {
    "Llama 3.2 1B": Transformer(2048, 8192, 128256, Heads(32, 8, 64)),
    "Llama 3.2 3B": Transformer(3072, 8192, 128256, Heads(24, 8, 128)),
    "Llama 3.1 8B": Transformer(4096, 14336, 128256, Heads(32, 8, 128)),
    "Qwen2.5 0.5B": Transformer(896, 4864, 151936, Heads(14, 2, 64)),
    "Qwen2.5 7B": Transformer(3584, 18944, 152064, Heads(28, 4, 128)),
    "Qwen3 4B": Transformer(2560, 9728, 151936, Heads(32, 8, 128)),
    "Gemma 2 2B": Transformer(2304, 9216, 256000, Heads(8, 4, 256)),
    "Phi-3 mini": Transformer(3072, 8192, 32064, Heads(32, 32, 96)),
    "SmolLM2 135M": Transformer(576, 1536, 49152, Heads(9, 3, 64)),
    "Whisper large": Transformer(1280, 5120, 51866, Heads(20, 20, 64)),
}
MIXTURES = {  # An expert's N and K.
    "Qwen3 30B-A3B": (768, 2048, Experts(128, 8)),
    "OLMoE": (1024, 2048, Experts(64, 8)),
    "DeepSeek-V2-Lite": (1408, 2048, Experts(64, 6)),
    "gpt-oss-20b": (2880, 2880, Experts(32, 4)),
    "Mixtral 8x7B": (14336, 4096, Experts(8, 2)),
}
type Layers = dict[str, tuple[int, int, Filter]]
"""Each with its input's channels and side."""
CONVOLUTIONS: list[Layers] = [
    {
        "ResNet-50 stem": (3, 224, Filter(64, 7, stride=2)),
        "ViT-B patches": (3, 224, Filter(768, 16, stride=16)),
    },
    {"ResNet-50 early": (256, 56, Filter(64, 1)), "ResNet-50 late": (1024, 14, Filter(256, 1))},
    {
        "ResNet-50": (256, 14, Filter(256, 3)),
        "ResNet-50 strided": (128, 56, Filter(128, 3, stride=2)),
        "Stable Diffusion's inner block": (1280, 16, Filter(1280, 3)),
    },
    {
        "Stable Diffusion's outer block": (320, 64, Filter(320, 3)),
        "Stable Diffusion's decoder": (256, 256, Filter(256, 3)),
    },
    {
        "MobileNetV2": (144, 56, Filter(144, 3, is_depthwise=True)),
        "ConvNeXt-T": (192, 28, Filter(192, 7, is_depthwise=True)),
    },
]
ROW_KERNELS = [("rms_norm", "layer_norm"), ("swiglu", "add"), ("softmax",), ("cumsum",)]


def _between(rng: Random, least: int, most: int) -> int:
    """Each doubling is as likely as the next."""
    return min(most, int(least * ((most + 1) / least) ** rng.random()))


def _near(rng: Random, size: int, step: int) -> int:
    """A multiple of `step`: half the time the nearest, and otherwise within about an eighth."""
    factor = 1 if rng.random() < 0.5 else rng.uniform(7 / 8, 9 / 8)
    return max(1, round(size * factor / step)) * step


def _transformer(rng: Random) -> Transformer:
    return rng.choice([*TRANSFORMERS.values()])


def _depth(rng: Random, size: int, dtype: str) -> int:
    return _near(rng, size, FORMATS[dtype].elements if dtype in FORMATS else 8)


def _product(rows: tuple[int, int], rng: Random) -> Row:
    model, m = _transformer(rng), _between(rng, *rows)
    dtype = rng.choice(["f16", "f16", "bf16", *COMMON])
    hidden, wide, heads = model.hidden, model.feed_forward, model.heads
    layers = [(wide, hidden), (hidden, wide), (hidden, hidden), (heads.keys * heads.size, hidden)]
    if m == 1 and dtype in FORMATS:
        layers.append((model.vocabulary, hidden))
    n, k = rng.choice(layers)
    sizes = m, _near(rng, n, rng.choice([1, 8, 32])), _depth(rng, k, dtype)
    return Row("gemv" if m <= MOST_GEMV_ROWS else "gemm", dtype, sizes)


def _experts(tokens: tuple[int, int], rng: Random) -> Row:
    (n, k, experts), dtype = rng.choice([*MIXTURES.values()]), rng.choice(COMMON)
    sizes = _between(rng, *tokens), _near(rng, n, 32), _depth(rng, k, dtype)
    return Row("experts", dtype, sizes, experts=experts)


def _decoder(query_counts: tuple[int, int], most_cached: int, rng: Random) -> Row:
    queries = _between(rng, *query_counts)
    keys = queries + _between(rng, 128, most_cached)
    if rng.random() < 0.5:  # As llama.cpp pads its cache.
        keys = math.ceil(keys / 256) * 256
    return Row("attention", "f16", (queries, keys), queries > 1, heads=_transformer(rng).heads)


def _encoder(rng: Random) -> Row:
    return Row("attention", "f16", (_between(rng, 196, 4096),) * 2, heads=_transformer(rng).heads)


def _convolution(layers: Layers, rng: Random) -> Row:
    channels, side, filter = rng.choice([*layers.values()])
    sizes = channels, *(_near(rng, side, filter.stride) for _ in range(2))
    return Row("conv2d", "f16", sizes, filter=filter)


def _row_kernel(kinds: Sequence[str], rng: Random) -> Row:
    model, kind = _transformer(rng), rng.choice(kinds)
    if kind in ("softmax", "cumsum") and rng.random() < 0.5:  # As in sampling.
        return Row(kind, "f32", (_between(rng, 1, 8), _near(rng, model.vocabulary, 1)))
    length = model.feed_forward if kind == "swiglu" else model.hidden
    return Row(kind, "f32", (_between(rng, 1, 4096), _near(rng, length, 8)))


_FEW_ROWS, _MANY_ROWS = [(1, 1), (2, 8), (9, 64)], [(65, 512), (513, 4096)]
_DRAWS: list[Callable[[Random], Row]] = [
    *(partial(_product, rows) for rows in sorted(3 * _FEW_ROWS + 2 * _MANY_ROWS)),
    *(partial(_experts, tokens) for tokens in [(1, 1), (2, 32), (33, 1024)]),
    partial(_decoder, (1, 1), 2048),
    partial(_decoder, (1, 1), 32768),
    partial(_decoder, (2, 32), 32768),
    partial(_decoder, (128, 2048), 2048),
    _encoder,
    *(partial(_convolution, layers) for layers in CONVOLUTIONS),
    *(partial(_row_kernel, kinds) for kinds in ROW_KERNELS),
]


def generated_rows(seed: int) -> list[Row]:
    """Two rows of each draw. Every seed so has the same mix, and their means compare."""
    rng, rows = Random(seed), dict[Row, None]()
    while len(rows) < 2 * len(_DRAWS):
        rows[_DRAWS[len(rows) // 2](rng)] = None
    return [*rows]
