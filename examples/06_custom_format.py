"""A quantised format of your own: ternary weights, five to a byte, with an f16 scale for each 160.

utils/run python examples/06_custom_format.py
"""

import sys

import numpy as np

import iron
from iron.quant import Format, Parts, Plane

N, K = iron.dims("N K")
BLOCK = 160


# Repacking runs once, on the device. For the weights in rows n and columns k, which are tiles, it
# finds each plane's field in the tensors that they arrived in. Iron packs the fields into words.
def repack(n, k, digits, scales):
    byte = digits[n, k // 5].astype(iron.i32)
    power = iron.constant([1, 3, 9, 27, 81])[k % 5]
    return {"codes": byte // power % 3, "scale": scales[n, k // BLOCK].view(iron.u16)}


# Decoding is inlined into every iron.load of the weights. Fields come as u32 tiles, and a weight
# is its code times its scale.
def decode(codes, scale):
    trits = codes.astype(iron.i32) - 1
    return Parts(trits.astype(iron.f16), scale.astype(iron.u16).view(iron.f16))


ternary = Format(
    "ternary",
    block=BLOCK,
    # Planes are what kernels read. `per` is a power of two, so each scale is kept five times.
    planes={"codes": Plane(2), "scale": Plane(16, per=32)},
    decode=decode,
    sources={"digits": iron.In[iron.u8, N, K // 5], "scales": iron.In[iron.f16, N, K // BLOCK]},
    repack=repack,
)


# A format stands wherever a tensor's dtype does, in your kernels as in the library's.
@iron.kernel
def row_norms(w: iron.In[ternary, N, K], y: iron.Out[iron.f32, N]) -> None:
    row = iron.grid(N)
    squares = iron.zeros((1, 256))
    for k in range(0, K, 256):
        weights = iron.load(w, (row, k), (1, 256))
        squares += weights * weights
    y[row] = iron.sqrt(squares.sum())


def main() -> int:
    rng = np.random.default_rng(0)
    trits = rng.integers(-1, 2, (50, 3 * BLOCK))
    scales = rng.uniform(0.5, 1, (50, 3)).astype(np.float16)
    digits = ((trits + 1).reshape(50, -1, 5) @ 3 ** np.arange(5)).astype(np.uint8)
    values = trits * scales.repeat(BLOCK, axis=1).astype(np.float64)

    w = iron.quant.from_sources(ternary, trits.shape, digits=digits, scales=scales)
    x = rng.standard_normal((20, 3 * BLOCK)).astype(np.float16)
    checks = {
        "dequantize": (w.dequantize(), values, 0),
        "linear": (iron.ops.linear(x, w), x @ values.T, 1e-3),
        "row_norms": (row_norms(w), np.linalg.norm(values, axis=1), 1e-5),
    }
    failures = 0
    for name, (actual, expected, bound) in checks.items():
        error = np.abs(actual.numpy() - expected).max() / np.abs(expected).max()
        print(f"{name:10}  error {error:.1e}")
        failures += not error <= bound
    return 1 if failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except iron.Error as error:
        sys.exit(f"error: {error}")
