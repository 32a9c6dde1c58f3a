"""The rows of the peer table, and the times recorded for them."""

import dataclasses
from dataclasses import dataclass, field
from typing import NamedTuple

from .blocks import FORMATS

GGML_PATHS = ("best", "KHR", "none")
PEERS = (*GGML_PATHS, "CUDA")
RECORDED_WITH = "ggml 0.21.0, PyTorch 2.11 and driver 580"

MOST_GEMV_ROWS = 8
"""Up to here, ggml uses no matrix units."""

NOTE = """\
The work is not quite the same. ggml writes f32 results, and takes f32 activations in the quantised,
GEMV, attention (queries) and convolution rows, where Iron and PyTorch take and write f16. ggml
converts or quantises a product's f32 activations once for each graph of launches, not once a
launch. Its matrix paths narrow f32 operands to f16, so the f32 product has only its time without
them."""

type Recorded = float | tuple[float, float] | None
"""Microseconds on an H200, and on an H100 where that differs by more than 5%."""


class Heads(NamedTuple):
    queries: int = 32
    keys: int = 8
    size: int = 128


class Experts(NamedTuple):
    total: int = 1
    chosen: int = 1


class Filter(NamedTuple):
    channels: int = 512
    size: int = 3
    stride: int = 1
    is_depthwise: bool = False

    @property
    def padding(self) -> int:
        return self.size // 2 if self.stride < self.size else 0


@dataclass(frozen=True)
class Row:
    kind: str
    dtype: str
    """Of the weights, if they are quantised."""
    sizes: tuple[int, ...]
    """M, N, K; rows, columns; queries, keys; or channels, height, width."""
    causal: bool = False
    recorded: dict[str, Recorded] = field(default_factory=dict, compare=False)
    heads: Heads = field(default=Heads(), kw_only=True)
    experts: Experts = field(default=Experts(), kw_only=True)
    filter: Filter = field(default=Filter(), kw_only=True)

    @property
    def name(self) -> str:
        channels, size, stride, is_depthwise = self.filter
        is_convolution = self.kind == "conv2d"
        parts = {
            f"{self.kind}-{self.dtype}": True,
            f"{size}x{size}": is_convolution,
            "x".join(map(str, self.sizes)): True,
            f"to{channels}": is_convolution and channels != self.sizes[0],
            f"stride{stride}": stride > 1,
            "depthwise": is_depthwise,
            f"{self.experts.chosen}of{self.experts.total}": self.kind == "experts",
            f"heads{'x'.join(map(str, self.heads))}": self.heads != Heads(),
            "causal": self.causal,
        }
        return "-".join(part for part, is_shown in parts.items() if is_shown)

    @property
    def is_product(self) -> bool:
        return self.kind in ("gemm", "gemv", "experts")

    @property
    def is_quantised(self) -> bool:
        return self.dtype not in ("f16", "bf16", "f32")

    @property
    def convolution_keywords(self) -> dict[str, int]:
        """As PyTorch names them."""
        groups = self.sizes[0] if self.filter.is_depthwise else 1
        return {"stride": self.filter.stride, "padding": self.filter.padding, "groups": groups}

    def ggml_paths(self, has_matrix_units: bool) -> tuple[str, ...]:
        """Those that are worth timing. The paths differ only in their use of matrix units."""
        if self.kind not in ("gemm", "experts", "attention", "conv2d"):
            return ("best",)
        return GGML_PATHS if has_matrix_units and self.dtype != "f32" else ("none",)

    def recorded_on(self, card: str) -> dict[str, float]:
        return {
            peer: time[card == "H100"] if isinstance(time, tuple) else time
            for peer, time in self.recorded.items()
            if time is not None
        }

    def shrunk(self, divisor: int) -> "Row":
        """A smaller row, which has no record. K stays whole blocks."""
        sizes = [max(1, size // divisor) for size in self.sizes]
        if self.is_product:
            sizes[2] = -(-sizes[2] // 256) * 256
        filter = self.filter
        if self.kind == "conv2d":
            sizes[1:] = (max(side, filter.size) for side in sizes[1:])
            filter = filter._replace(channels=max(1, filter.channels // divisor))
        return dataclasses.replace(self, sizes=tuple(sizes), recorded={}, filter=filter)


def _row(kind: str, dtype: str, sizes: tuple[int, ...], *times: Recorded) -> Row:
    causal = kind == "causal"
    recorded = dict(zip(PEERS, times, strict=False))
    return Row("attention" if causal else kind, dtype, sizes, causal, recorded)


_CUBE, _UP, _VECTOR, _WIDE = (4096,) * 3, (512, 14336, 4096), (1, 14336, 4096), (16384, 4096)

TABLE = [
    _row("gemm", "f16", _CUBE, 480, 726, 3950, 195),
    _row("gemm", "bf16", _CUBE, 479, 851, 4436, 188),
    _row("gemm", "f32", _CUBE, None, None, 4014, 2726),
    _row("gemm", "f16", (512, 4096, 4096), 71, (181, 170), 1023, (29, 34)),
    _row("gemm", "f16", _UP, 254, 390, 1996, 98),
    _row("gemm", "f16", (511, 14336, 4096), 603, 387, 1991, 97),
    _row("gemm", "f16", (512, 4096, 14336), 235, 610, 3609, 91),
    _row("gemm", "q4_0", _UP, 362, 410, 1070),
    _row("gemm", "q4_k", _UP, 321, 521, 1443),
    _row("gemm", "q8_0", _UP, 336, 447, 1285),
    _row("gemm", "mxfp4", _UP, 405, 555, 1164),
    _row("gemm", "q4_0", (32, 14336, 4096), 138, 148, 214),
    _row("gemv", "f16", _VECTOR, (31, 42), None, None, (41, 55)),
    _row("gemv", "q4_0", _VECTOR, 22.8),
    _row("gemv", "q4_k", _VECTOR, 29.3),
    _row("gemv", "q6_k", _VECTOR, 24.5),
    _row("gemv", "q8_0", _VECTOR, 29.4),
    _row("gemv", "mxfp4", _VECTOR, 28.7),
    _row("rms_norm", "f32", _WIDE, (182, 205), None, None, (179, 264)),
    _row("softmax", "f32", _WIDE, (239, 255), None, None, (213, 230)),
    _row("swiglu", "f32", _WIDE, (290, 323)),
    _row("add", "f32", _WIDE, (260, 306)),
    _row("attention", "f16", (4096, 4096), 1211, 5252, 9307, 431),
    _row("causal", "f16", (4096, 4096), 854, 2871, 5428, 275),
    _row("attention", "f16", (1, 32768), 79, 69, 88, (50, 66)),
    _row("conv2d", "f16", (512, 128, 128), 740, 1167, 2259, 152),
]
FORMAT_ROWS = [
    Row(kind, name, sizes) for name in FORMATS for kind, sizes in (("gemv", _VECTOR), ("gemm", _UP))
]
