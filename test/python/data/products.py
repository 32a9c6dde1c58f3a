"""The source of the bundles in the folders beside it. See runtime/test_stored_bundles.py."""

import iron

M, N, K = iron.dims("M N K")
W = iron.dtype_var("W", iron.f16, formats=True)


@iron.kernel
def product(
    x: iron.In[iron.f16, M, K],
    w: iron.In[W, N, K],
    y: iron.Out[iron.f32, M, N],
    B: iron.Tune[64, 16, 32],
):
    i, j = iron.grid(iron.cdiv(M, B), iron.cdiv(N, 32))
    acc = iron.zeros((B, 32))
    for k in range(0, K, 32):
        weights = iron.load(w, (j * 32, k), (32, 32), dtype=iron.f16)
        acc += iron.load(x, (i * B, k), (B, 32)) @ weights.T
    iron.store(y, (i * B, j * 32), acc)


@iron.kernel
def add(
    x: iron.In[iron.f32, M, N],
    other: iron.In[iron.f32, M, N] | None,
    y: iron.Out[iron.f32, M, N],
    negate: iron.Const[False, True],
    B: iron.Tune[64, 16, 32],
):
    m, j = iron.grid(M, iron.cdiv(N, B))
    total = iron.load(x[m], (j * B,), (B,))
    if other is not None:
        total += iron.load(other[m], (j * B,), (B,))
    iron.store(y[m], (j * B,), -total if negate else total)


@iron.op
def tripled(
    x: iron.In[iron.f16, M, K],
    w: iron.In[W, N, K],
    y: iron.Out[iron.f32, M, N],
    NEGATING: iron.Tune[True, False],
):
    once, twice = iron.scratch((M, N), iron.f32), iron.scratch((M, N), iron.f32)
    product(x, w, once)
    add(once, once, twice, False)
    if NEGATING:
        negated, copy = iron.scratch((M, N), iron.f32), iron.scratch((M, N), iron.f32)
        add(once, twice, negated, True)
        add(negated, None, copy, False)
        add(copy, None, y, True)
    else:
        add(once, twice, y, False)


iron.export(add)
iron.export(tripled, W="q8_0")
