# mypy: ignore-errors
"""The kernels that measure a device's ceilings."""

import iron

ROW = 4096
CHAINS = 16
UNROLLED = 8
DOT_TILES = ((64, 32), (128, 32), (128, 64))

M = iron.dim("M")
SIDE = iron.dim("SIDE", values=(128, 64))
DEPTH = iron.dim("DEPTH", values=(64, 32))
T = iron.dtype_var("T", iron.f16, iron.bf16, iron.i8, iron.u8)
S = iron.dtype_var("S", iron.f32, iron.i32)


@iron.kernel
def copy(x: iron.In[iron.f32, M, ROW], y: iron.Out[iron.f32, M, ROW]) -> None:
    i = iron.grid(M)
    iron.store(y[i], 0, iron.load(x[i], 0, ROW))


@iron.kernel
def read(x: iron.In[iron.f32, M, ROW], y: iron.Out[iron.f32, M]) -> None:
    i = iron.grid(M)
    iron.store(y, i, iron.load(x[i], 0, ROW).max(keepdims=True))


@iron.kernel(threads=128)
def multiply_add(
    x: iron.In[iron.f32, M, CHAINS],
    y: iron.Out[iron.f32, M, CHAINS],
    scale: iron.f32,
    shift: iron.f32,
    steps: iron.i32,
) -> None:
    i = iron.thread_grid(M)
    values = iron.load(x[i], 0, CHAINS)
    for _ in range(steps):
        for _ in range(UNROLLED):
            values = iron.fma(values, scale, shift)
    iron.store(y[i], 0, values)


@iron.kernel
def repeat_dot(
    x: iron.In[T, SIDE, DEPTH], w: iron.In[T, SIDE, DEPTH], y: iron.Out[S, M, SIDE], steps: iron.i32
) -> None:
    i = iron.grid(M)
    a, b = iron.load(x, (0, 0), (SIDE, DEPTH)), iron.load(w, (0, 0), (SIDE, DEPTH))
    sums = iron.zeros((SIDE, SIDE), S)
    for _ in range(steps):
        sums = iron.dot(a, b.T, sums)
    iron.store(y[i], 0, sums.max(1))
