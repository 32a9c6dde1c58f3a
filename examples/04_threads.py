"""Thread-level kernels, which say what each thread does.

utils/run python examples/04_threads.py
"""

import sys

import numpy as np

import iron

H, W, M, N = iron.dims("H W M N")


@iron.kernel(threads=128)
def box_sum(image: iron.In[iron.i32, H, W], sums: iron.Out[iron.i32, H, W]) -> None:
    # One thread runs for each pixel. Those left over in the last workgroup stop here.
    i, j = iron.thread_grid(H, W)
    # A tile is now a short vector of this thread's own. Outside the image reads as zero.
    sums[i, j] = iron.load(image, (i - 1, j - 1), (3, 3)).sum()


@iron.kernel(threads=128)
def rms_norm(x: iron.In[iron.f32, M, N], y: iron.Out[iron.f32, M, N], eps: iron.f32) -> None:
    # One workgroup runs for each row, and its threads take turns along it.
    row = iron.grid(M)
    squares = 0.0
    for n in range(iron.tid(), N, iron.lsize()):
        squares += x[row, n] ** 2
    # Every thread must reach this, and each gets the sum. It uses subgroups if the device has them.
    scale = iron.rsqrt(iron.reduce_sum(squares) / N + eps)
    for n in range(iron.tid(), N, iron.lsize()):
        y[row, n] = x[row, n] * scale


@iron.kernel(threads=128)
def histogram(data: iron.In[iron.u8, N], counts: iron.InOut[iron.i32, 256]) -> None:
    start = iron.grid(iron.cdiv(N, 4096)) * 4096
    # Each workgroup counts in its shared memory first, where atomics are cheap.
    local = iron.threadgroup_alloc(256, iron.i32)
    for value in range(iron.tid(), 256, iron.lsize()):
        local[value] = 0
    iron.barrier()
    for n in range(start + iron.tid(), min(start + 4096, N), iron.lsize()):
        iron.atomic_add(local, data[n], 1)
    iron.barrier()
    for value in range(iron.tid(), 256, iron.lsize()):
        iron.atomic_add(counts, value, local[value])


def main() -> None:
    rng = np.random.default_rng(0)

    image = rng.integers(0, 256, (45, 70), np.int32)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, 1), (3, 3))
    check("box_sum", box_sum(image), windows.sum((2, 3)))

    x = rng.standard_normal((6, 1000), np.float32)
    mean_square = np.mean(x.astype(np.float64) ** 2, 1, keepdims=True)
    check("rms_norm", rms_norm(x, eps=1e-6), x / np.sqrt(mean_square + 1e-6))

    data, counts = rng.integers(0, 256, 20_000, np.uint8), np.zeros(256, np.int32)
    histogram(data, counts)
    check("histogram", counts, np.bincount(data, minlength=256))


def check(name: str, result: np.ndarray, expected: np.ndarray) -> None:
    if not np.allclose(result, expected, rtol=1e-5, atol=0):
        sys.exit(f"error: {name}: the result is wrong")
    print(f"{name:<11}agrees with NumPy")


if __name__ == "__main__":
    try:
        main()
    except iron.Error as error:
        sys.exit(f"error: {error}")
