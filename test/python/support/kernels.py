"""Kernels for the execution tests, with tiles small enough for a CPU device to compile quickly."""

import math

import iron

M, N, K = iron.dims("M N K")
T = iron.dtype_var("T", iron.f16, iron.bf16, iron.f32)


@iron.func
def product(x, w, row, column, BLOCK, transposed="w"):
    """A tile of x @ w, where the operands named in `transposed` are stored transposed."""
    acc = iron.zeros((BLOCK, BLOCK), iron.i32 if x.dtype is iron.i8 else iron.f32)
    for k in range(0, K, BLOCK):
        if "x" in transposed:
            a = iron.load(x, (k, row), (BLOCK, BLOCK)).T
        else:
            a = iron.load(x, (row, k), (BLOCK, BLOCK))
        if "w" in transposed:
            b = iron.load(w, (column, k), (BLOCK, BLOCK)).T
        else:
            b = iron.load(w, (k, column), (BLOCK, BLOCK))
        acc = iron.dot(a, b, acc)
    return acc


def make_matmul(dtype, transposed="w"):
    """y = x @ w, in `dtype`, or in i32 for i8."""
    x_axes = (K, M) if "x" in transposed else (M, K)
    w_axes = (N, K) if "w" in transposed else (K, N)
    result = iron.i32 if dtype is iron.i8 else dtype

    @iron.kernel
    def matmul(
        x: iron.In[dtype, *x_axes],
        w: iron.In[dtype, *w_axes],
        y: iron.Out[result, M, N],
        BLOCK: iron.Tune[32],
    ):
        i, j = iron.grid(iron.cdiv(M, BLOCK), iron.cdiv(N, BLOCK))
        acc = product(x, w, i * BLOCK, j * BLOCK, BLOCK, transposed)
        iron.store(y, (i * BLOCK, j * BLOCK), acc.astype(result))

    return matmul


@iron.func
def activate(x, activation):
    if activation == "relu":
        return iron.maximum(x, 0)
    if activation == "silu":
        return x * iron.sigmoid(x)
    if activation == "gelu":
        return 0.5 * x * (1 + iron.erf(x / math.sqrt(2)))
    return 0.5 * x * (1 + iron.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


@iron.kernel
def fused(
    x: iron.In[T, M, K],
    gain: iron.In[T, K],
    w: iron.In[T, N, K],
    bias: iron.In[T, N],
    y: iron.Out[T, M, N],
    scale: iron.f32,
    activation: iron.Const["relu", "silu", "gelu", "gelu_tanh"],  # noqa: F821
    BLOCK: iron.Tune[32],
):
    """y = activation(scale * ((x * gain) @ w.T) + bias)."""
    i, j = iron.grid(iron.cdiv(M, BLOCK), iron.cdiv(N, BLOCK))
    acc = iron.zeros((BLOCK, BLOCK), iron.f32)
    for k in range(0, K, BLOCK):
        a = iron.load(x, (i * BLOCK, k), (BLOCK, BLOCK)) * iron.load(gain, k, BLOCK)
        acc = iron.dot(a, iron.load(w, (j * BLOCK, k), (BLOCK, BLOCK)).T, acc)
    shifted = scale * acc + iron.load(bias, j * BLOCK, BLOCK)[None, :]
    iron.store(y, (i * BLOCK, j * BLOCK), activate(shifted, activation).astype(T))
