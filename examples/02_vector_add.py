"""The smallest tile kernel, z = x + y.

utils/run python examples/02_vector_add.py
"""

import sys

import numpy as np

import iron

(N,) = iron.dims("N")


# These are for `iron test` and `iron bench`.
@iron.cases(
    lambda x, y: x + y,
    tests=[dict(N=1), dict(N=4096), dict(N=100_003)],
    benchmarks=[dict(N=16384 * 4096)],
    independent=[N],
)
@iron.kernel
def add(
    x: iron.In[iron.f32, N],
    y: iron.In[iron.f32, N],
    z: iron.Out[iron.f32, N],
    BLOCK: iron.Tune[1024, 256],
) -> None:
    # Callers may pass x as z too. Any other overlap with an output is refused.
    iron.may_alias(x, z)
    # The kernel says how many workgroups it needs, and learns which one this is.
    start = iron.grid(iron.cdiv(N, BLOCK)) * BLOCK
    # The last tile may hang over the end: there it reads zeros, and stores nothing.
    total = iron.load(x, start, BLOCK) + iron.load(y, start, BLOCK)
    iron.store(z, start, total)


def main() -> None:
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((2, 100_003), np.float32)

    # With NumPy arrays, a call copies to the device and back. It makes the output that is left out.
    check("new output", add(x, y), x + y)
    check("strided", add(x[::-2], y[::2]), x[::-2] + y[::2])

    # Arrays from iron.asarray stay on the device between calls.
    total, step = iron.asarray(x), iron.asarray(y)
    add(total, step, total)
    add(total, step, total)
    check("in place", total.numpy(), x + y + y)


def check(name: str, result: np.ndarray, expected: np.ndarray) -> None:
    if not np.array_equal(result, expected):
        sys.exit(f"error: {name}: the result is wrong")
    print(f"{name:<12}{result.size:,} elements equal NumPy's")


if __name__ == "__main__":
    try:
        main()
    except iron.Error as error:
        sys.exit(f"error: {error}")
