"""Softmax along rows: reductions, padding, and a tile size that the caller chooses.

utils/run python examples/03_softmax.py
"""

import math
import sys

import numpy as np

import iron

M, N = iron.dims("M N")
T = iron.dtype_var("T", iron.f32, iron.f16, iron.bf16)
BLOCKS = (4096, 1024, 256)


def reference(x: np.ndarray) -> np.ndarray:
    weights = np.exp(x - x.max(1, keepdims=True))
    return weights / weights.sum(1, keepdims=True)


@iron.cases(
    reference,
    tests=[
        dict(T=iron.f32, M=3, N=200, BLOCK=256),
        dict(T=iron.f16, M=2, N=1000, BLOCK=256),
        dict(T=iron.bf16, M=5, N=1024, BLOCK=1024),
    ],
    benchmarks=[dict(T=dtype, M=16384, N=4096) for dtype in (iron.f32, iron.f16)],
    independent=[M],
)
@iron.kernel
def softmax(x: iron.In[T, M, N], y: iron.Out[T, M, N], BLOCK: iron.Const[*BLOCKS]) -> None:
    # One workgroup takes each row. Indexing a tensor gives a view of it, and moves no data.
    i = iron.grid(M)
    source, target = x[i], y[i]

    if N <= BLOCK:
        # The row fits one tile, so it is read once and written once.
        row = read(source, 0, BLOCK)
        weights = iron.exp(row - row.max())
        iron.store(target, 0, (weights * (1 / weights.sum())).astype(T))
    else:
        # A longer row is read three times, a tile at a time.
        peak, total = -math.inf, 0.0
        for start in range(0, N, BLOCK):
            peak = max(peak, read(source, start, BLOCK).max())
        for start in range(0, N, BLOCK):
            total += iron.exp(read(source, start, BLOCK) - peak).sum()
        for start in range(0, N, BLOCK):
            weights = iron.exp(read(source, start, BLOCK) - peak)
            iron.store(target, start, (weights * (1 / total)).astype(T))


@iron.func
def read(row, start, length):
    # Past the row's end is -inf, which changes neither the maximum nor the sum of exponentials.
    return iron.load(row, start, length, pad=-math.inf).astype(iron.f32)


def block_for(length: int) -> int:
    """Every block is right for every length, but the smallest that holds a row is fastest."""
    return min((block for block in BLOCKS if block >= length), default=max(BLOCKS))


def main() -> None:
    rng = np.random.default_rng(0)
    for length in (1, 200, 4096, 10_001):
        # Without the maximum taken off, exp would overflow on these.
        x = 100 + 5 * rng.standard_normal((8, length), np.float32)
        y = softmax(x, BLOCK=block_for(length))

        error = np.abs(y / reference(x.astype(np.float64)) - 1).max()
        print(f"{length:>6} columns, BLOCK={block_for(length):<4}  relative error {error:.1e}")
        if not error < 2e-5:
            sys.exit("error: the result is wrong")


if __name__ == "__main__":
    try:
        main()
    except iron.Error as error:
        sys.exit(f"error: {error}")
