"""The sweep over M: no product should be much slower than one with more rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import iron
from iron._runtime.timing import measure
from iron._tools.bench.row import copies_for
from iron._tools.testing.arguments import poisoned, random_array
from iron._tools.testing.check import WrongResult, check_written, error_shares, sample_indices

LIMIT = 0.15
SIZES = (4096, 14336, 4096)


def row_counts(most: int) -> list[int]:
    """Each power of two, and one and a half times it, with their neighbours."""
    steps = (size << shift for size in (2, 3) for shift in range(most.bit_length()))
    near = {step + offset for step in steps for offset in (-1, 0, 1)}
    return sorted(count for count in near | {most} if count <= most)


def sweep(sizes: tuple[int, ...], warm_up: float, rotated_bytes: float) -> Iterator[dict[str, Any]]:
    """Most rows first. `excess` is over the fastest product that has more rows."""
    most, n, k = sizes
    rng = np.random.default_rng(0)
    x, w = (random_array((rows, k), iron.f16, rng) for rows in (most, n))
    columns, all_x = sample_indices(n, 96), iron.asarray(x)
    exact = x.astype(np.float64) @ w[columns].astype(np.float64).T
    first, *others = (iron.asarray(w) for _ in range(copies_for(w.nbytes, rotated_bytes)))
    linear, fastest = iron.ops.linear, None
    for m in reversed(row_counts(most)):
        out = iron.asarray(poisoned((m, n), iron.f16))
        bundle, arguments = linear._prepare(all_x[:m], first, out=out)
        rotation = [{"w": other} for other in others]
        timing = measure(
            bundle, linear._name, arguments, warm_up=warm_up, submissions=3, rotation=rotation
        )
        result, time = out.numpy(), timing.seconds * 1e6
        check_written(f"at M={m}, out", result)
        if error_shares(result[:, columns], exact[:m], None).max() > 1:
            raise WrongResult(f"the result at M={m} is wrong, on {timing.variant}")
        excess = max(0.0, time / (fastest or time) - 1)
        fastest = min(fastest or time, time)
        yield {
            "M": m,
            "microseconds": time,
            "teraflops": 2 * m * n * k / time / 1e6,
            "excess": excess,
            "variant": str(timing.variant),
        }
