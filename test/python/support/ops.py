"""The ops that the tests share, and the kernels that they call."""

import iron

M, N, K, S, skip = iron.dims("M N K S skip")
T = iron.dtype_var("T", iron.f32, iron.f16)
Activation = iron.Const["none", "relu"]


@iron.kernel
def whole(x: iron.In[T, M, K], w: iron.In[T, K, N], y: iron.Out[iron.f32, M, N]):
    i, j = iron.grid(iron.cdiv(M, 16), iron.cdiv(N, 16))
    acc = iron.zeros((16, 16))
    for k in range(0, K, 16):
        acc += iron.load(x, (i * 16, k), (16, 16)) @ iron.load(w, (k, j * 16), (16, 16))
    iron.store(y, (i * 16, j * 16), acc)


@iron.kernel
def partial(
    x: iron.In[T, M, K], w: iron.In[T, K, N], y: iron.Out[iron.f32, S, M, N], chunk: iron.i32
):
    i, j, s = iron.grid(iron.cdiv(M, 16), iron.cdiv(N, 16), S)
    acc = iron.zeros((16, 16))
    for k in range(s * chunk, min(K, (s + 1) * chunk), 16):
        acc += iron.load(x, (i * 16, k), (16, 16)) @ iron.load(w, (k, j * 16), (16, 16))
    iron.store(y[s], (i * 16, j * 16), acc)


@iron.kernel
def add_rows(x: iron.In[iron.f32, S, N], y: iron.Out[iron.f32, N], factor: iron.f32):
    start = iron.grid(iron.cdiv(N, 64)) * 64
    total = iron.zeros(64)
    for s in range(S):
        total += iron.load(x[s], start, 64)
    iron.store(y, start, total * factor)


@iron.kernel
def block_sums(x: iron.In[iron.f32, N], y: iron.Out[iron.f32, iron.cdiv(N, 64)]):
    block = iron.grid(iron.cdiv(N, 64))
    y[block] = iron.load(x, block * 64, 64).sum()


@iron.kernel
def affine(
    x: iron.In[iron.f32, M, N],
    y: iron.Out[iron.f32, M, N],
    factor: iron.f32,
    bias: iron.In[iron.f32, N] | None,
    activation: Activation,
):
    row, block = iron.grid(M, iron.cdiv(N, 64))
    tile = iron.load(x[row], block * 64, 64) * factor
    if bias is not None:
        tile += iron.load(bias, block * 64, 64)
    iron.store(y[row], block * 64, iron.maximum(tile, 0) if activation == "relu" else tile)


@iron.op
def matmul(
    x: iron.In[T, M, K], w: iron.In[T, K, N], y: iron.Out[iron.f32, M, N], SPLITS: iron.Tune[4, 2]
):
    iron.require(K > 0, "K must not be empty")
    if M > 16:
        whole(x, w, y)
        return
    parts = iron.scratch((SPLITS, M, N), iron.f32)
    partial(x, w, parts, iron.cdiv(K, 16 * SPLITS) * 16)
    add_rows(parts.reshape(SPLITS, M * N), y.reshape(-1), 1.0)


@iron.op
def total(x: iron.In[iron.f32, N], y: iron.Out[iron.f32, 1], factor: iron.f32):
    sums = iron.scratch(iron.cdiv(N, 64), iron.f32)
    block_sums(x, sums)
    add_rows(sums[:, None], y, factor)


@iron.op
def difference_of_totals(x: iron.In[iron.f32, 2, N], y: iron.Out[iron.f32, 1]):
    totals = iron.scratch((2, 1), iron.f32)
    for row, sign in enumerate((1.0, -1.0)):
        total(x[row], totals[row], sign)
    add_rows(totals, y, 1)


@iron.op
def layer(
    x: iron.In[iron.f32, iron.batch(M), N],
    y: iron.Out[iron.f32, iron.batch(M), N],
    factor: iron.f32,
    bias: iron.In[iron.f32, N] | None,
    activation: Activation,
):
    iron.may_alias(x, y)
    between = iron.scratch((M, N), iron.f32)
    affine(x, between, factor, bias)
    affine(between, y, 2, activation=activation)


@iron.op
def shuffle(x: iron.In[iron.f32, M, N], y: iron.Out[iron.f32, N, 2 * M - skip], skip: iron.i32):
    iron.require(0 <= skip <= M, "skip must be from 0 to M")
    woven = iron.scratch((M, 2, N), iron.f32)
    affine(x, woven[:, 0], 1.0)
    affine(x[::-1], woven[:, 1, ::-1], -1.0)
    affine(woven.reshape(2 * M, N)[skip:].T, y, 1.0)
