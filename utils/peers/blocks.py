"""Random weights in GGUF's block formats, and their values, with no help from either side."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import gguf
import numpy as np

from iron._runtime.array import HostArray

_POOL = 1021
"""Weights repeat this many blocks. It is prime, so that rows still differ."""


@dataclass(frozen=True)
class Format:
    ggml_type: int
    elements: int
    size: int
    decode: Callable[[HostArray], HostArray]
    unsigned: int = 0
    """How many of a block's first bytes must lack their top bit, as nvfp4's scales do in ggml."""

    def random(self, rows: int, columns: int, rng: np.random.Generator) -> HostArray:
        """A row of bytes for each row of weights. Only blocks with values of about 1 are kept."""
        pool = np.empty((0, self.size), np.uint8)
        while len(pool) < _POOL:
            blocks = rng.integers(0, 256, (8 * _POOL, self.size), np.uint8)
            blocks[:, : self.unsigned] &= 0x7F
            with np.errstate(all="ignore"):
                peaks = np.abs(self.decode(blocks)).max(axis=1)
            pool = np.concatenate([pool, blocks[(peaks > 0.25) & (peaks < 8)]])
        return np.resize(pool[:_POOL], (rows, columns // self.elements * self.size))

    def values(self, raw: HostArray) -> HostArray:
        return self.decode(raw.reshape(-1, self.size)).reshape(len(raw), -1).astype(np.float64)


def _from_gguf(name: str) -> Format:
    kind = gguf.GGMLQuantizationType[name.upper()]
    decode = functools.partial(gguf.dequantize, qtype=kind)
    return Format(kind.value, *gguf.GGML_QUANT_SIZES[kind], decode, 4 if name == "nvfp4" else 0)


def _few_bits(ggml_type: int, bits: int, levels: tuple[int, ...]) -> Format:
    """An f16 scale and 16 bytes of codes. The gguf package has no decoder for these."""

    def decode(blocks: HostArray) -> HostArray:
        codes = blocks[:, 2:, None] >> np.arange(0, 8, bits) & (1 << bits) - 1
        scales = blocks[:, :2].copy().view(np.float16)
        return np.asarray(scales * np.take(levels, codes).reshape(len(blocks), -1))

    return Format(ggml_type, 128 // bits, 18, decode)


COMMON = ("q4_0", "q8_0", "iq4_nl", "q3_k", "q4_k", "q5_k", "q6_k", "mxfp4")
_OTHERS = (
    *("q4_1", "q5_0", "q5_1", "q2_k", "nvfp4", "tq1_0", "tq2_0", "iq1_s", "iq1_m"),
    *("iq2_xxs", "iq2_xs", "iq2_s", "iq3_xxs", "iq3_s", "iq4_xs"),
)
FORMATS = {name: _from_gguf(name) for name in (*COMMON, *_OTHERS)} | {
    "q1_0": _few_bits(41, 1, (-1, 1)),
    "q2_0": _few_bits(42, 2, (-1, 0, 1, 2)),
}
