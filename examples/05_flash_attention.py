"""Flash attention: two dots in a loop, with a softmax between them that is kept up to date.

utils/run python examples/05_flash_attention.py

iron.ops.attention adds masks, shared key heads and a kernel for decoding.
"""

import math
import sys

import numpy as np

import iron

H, L = iron.dims("H L")
# A dimension that lists its values is fixed at compile time, so it can size a tile.
D = iron.dim("D", values=(64, 128))


def reference(q: np.ndarray, k: np.ndarray, v: np.ndarray) -> np.ndarray:
    scores = q @ k.swapaxes(1, 2) / math.sqrt(q.shape[2])
    scores = np.where(np.tri(q.shape[1], dtype=bool), scores, -np.inf)
    weights = np.exp(scores - scores.max(2, keepdims=True))
    return weights / weights.sum(2, keepdims=True) @ v


@iron.cases(
    reference,
    tests=[dict(H=2, L=70, D=64), dict(H=1, L=1, D=128)],
    benchmarks=[dict(H=32, L=2048, D=128)],
    tolerance=2.0**-9,  # The weights are rounded to f16 on the way.
    independent=[H],
)
@iron.kernel
def causal_attention(
    q: iron.In[iron.f16, H, L, D],
    k: iron.In[iron.f16, H, L, D],
    v: iron.In[iron.f16, H, L, D],
    out: iron.Out[iron.f16, H, L, D],
    BM: iron.Tune[128, 64, 32, 16],
    BN: iron.Tune[64, 32, 16, 8],
) -> None:
    # One workgroup takes BM queries of one head. The L×L scores never reach memory.
    i, head = iron.grid(iron.cdiv(L, BM), H)
    first = i * BM
    queries = iron.load(q[head], (first, 0), (BM, D))
    rows = first + iron.arange(BM)[:, None]

    # For each query: its greatest score so far, and sums of weights and of weighted values.
    peak, total, acc = iron.full((BM, 1), -math.inf), iron.zeros((BM, 1)), iron.zeros((BM, D))
    for start in range(0, min(first + BM, L), BN):
        keys = iron.load(k[head], (start, 0), (BN, D))
        scores = iron.dot(queries, keys.T) * D**-0.5
        # No query sees a later key, which also hides the padding past the last one.
        scores = iron.where(start + iron.arange(BN) <= rows, scores, -math.inf)

        # Weights are relative to the peak. When that rises, the earlier sums fade to match.
        raised = iron.maximum(peak, scores.max(axis=1, keepdims=True))
        fade, weights = iron.exp(peak - raised), iron.exp(scores - raised)
        peak, total = raised, total * fade + weights.sum(axis=1, keepdims=True)
        values = iron.load(v[head], (start, 0), (BN, D))
        acc = iron.dot(weights.astype(iron.f16), values, acc * fade)
    iron.store(out[head], (first, 0), (acc / total).astype(iron.f16))


def main() -> None:
    rng = np.random.default_rng(0)
    for length in (1, 64, 203):
        inputs = rng.standard_normal((3, 2, length, 64)).astype(np.float16)
        error = np.abs(causal_attention(*inputs) - reference(*inputs.astype(np.float64))).max()
        print(f"{length:>4} tokens  error {error:.1e}")
        if not error < 3e-3:
            sys.exit("error: the result is wrong")


if __name__ == "__main__":
    try:
        main()
    except iron.Error as error:
        sys.exit(f"error: {error}")
