"""Random weights in GGUF's block formats, and their values, with no help from either side."""

from collections.abc import Callable
from dataclasses import dataclass

import ml_dtypes
import numpy as np

from iron._runtime.array import HostArray

_POOL = 65_521
"""Large weights repeat this many blocks. It is prime, so that rows still differ."""


def _halves(blocks: HostArray, at: int) -> HostArray:
    return blocks[:, at : at + 2].copy().view(np.float16).astype(np.float64)


def _fields(data: HostArray, bits: int, run: int) -> HostArray:
    """Each `run` bytes give their lowest fields first, then their next, and so on."""
    shifts = np.arange(0, 8, bits)[:, None]
    fields = (data.reshape(len(data), -1, 1, run) >> shifts) & ((1 << bits) - 1)
    return np.reshape(fields, (len(data), -1))


def _q4_0(blocks: HostArray) -> HostArray:
    return np.asarray(_halves(blocks, 0) * (_fields(blocks[:, 2:], 4, 16) - 8))


def _q8_0(blocks: HostArray) -> HostArray:
    return np.asarray(_halves(blocks, 0) * blocks[:, 2:].view(np.int8))


def _iq4_nl(blocks: HostArray) -> HostArray:
    levels = [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113]
    return np.asarray(_halves(blocks, 0) * np.take(levels, _fields(blocks[:, 2:], 4, 16)))


def _q3_k(blocks: HostArray) -> HostArray:
    codes = _fields(blocks[:, 32:96], 2, 32) + 4 * _fields(blocks[:, :32], 1, 32) - 4
    scales = _fields(blocks[:, 96:104], 4, 8) + 16 * _fields(blocks[:, 104:108], 2, 4) - 32
    return np.asarray(_halves(blocks, 108) * scales.repeat(16, 1) * codes)


def _q4_k(blocks: HostArray) -> HostArray:
    return _scaled_and_offset(blocks, _fields(blocks[:, 16:], 4, 32))


def _q5_k(blocks: HostArray) -> HostArray:
    codes = _fields(blocks[:, 48:], 4, 32) + 16 * _fields(blocks[:, 16:48], 1, 32)
    return _scaled_and_offset(blocks, codes)


def _scaled_and_offset(blocks: HostArray, codes: HostArray) -> HostArray:
    first, second, rest = np.split(blocks[:, 4:16], 3, axis=1)
    scales = np.hstack([first & 63, (rest & 15) | (first >> 6 << 4)]).repeat(32, 1)
    offsets = np.hstack([second & 63, (rest >> 4) | (second >> 6 << 4)]).repeat(32, 1)
    return np.asarray(_halves(blocks, 0) * scales * codes - _halves(blocks, 2) * offsets)


def _q6_k(blocks: HostArray) -> HostArray:
    codes = _fields(blocks[:, :128], 4, 64) + 16 * _fields(blocks[:, 128:192], 2, 32) - 32
    scales = blocks[:, 192:208].view(np.int8).repeat(16, 1)
    return np.asarray(_halves(blocks, 208) * scales * codes)


def _mxfp4(blocks: HostArray) -> HostArray:
    codes = _fields(blocks[:, 1:], 4, 16).astype(np.uint8).view(ml_dtypes.float4_e2m1fn)
    return np.asarray(codes.astype(np.float64) * 2.0 ** (blocks[:, :1] - 127.0))


@dataclass(frozen=True)
class Format:
    ggml_type: int
    elements: int
    size: int
    decode: Callable[[HostArray], HostArray]
    halves: tuple[int, ...]
    """Where its f16 scales are. With none, its first byte is an exponent."""
    scale: float
    """One that gives values of about 1."""

    def random(self, rows: int, columns: int, rng: np.random.Generator) -> HostArray:
        """A row of bytes for each row of weights."""
        count = rows * columns // self.elements
        pool = rng.integers(0, 256, (min(count, _POOL), self.size), np.uint8)
        for at in self.halves:
            scales = self.scale * rng.uniform(0.5, 1.5, (len(pool), 1))
            pool[:, at : at + 2] = scales.astype(np.float16).view(np.uint8)
        if not self.halves:
            pool[:, 0] = 127 + int(np.log2(self.scale)) + rng.integers(-1, 2, len(pool))
        return np.resize(pool, (rows, count // rows * self.size))

    def values(self, raw: HostArray) -> HostArray:
        return self.decode(raw.reshape(-1, self.size)).reshape(len(raw), -1)


FORMATS = {
    "q4_0": Format(2, 32, 18, _q4_0, (0,), 2**-2),
    "q8_0": Format(8, 32, 34, _q8_0, (0,), 2**-6),
    "iq4_nl": Format(20, 32, 18, _iq4_nl, (0,), 2**-6),
    "q3_k": Format(11, 256, 110, _q3_k, (108,), 2**-5),
    "q4_k": Format(12, 256, 144, _q4_k, (0, 2), 2**-8),
    "q5_k": Format(13, 256, 176, _q5_k, (0, 2), 2**-9),
    "q6_k": Format(14, 256, 210, _q6_k, (208,), 2**-10),
    "mxfp4": Format(39, 32, 17, _mxfp4, (), 2**-2),
}
