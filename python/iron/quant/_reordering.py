"""Putting columns in another order, as GPTQ's act-order needs."""

from .. import _api as iron
from .._jit.adapting import adapted_kernel
from .._jit.host_indices import rows_of

M, K = iron.dims("M K")
T = iron.dtype_var("T", iron.f16, iron.bf16, iron.f32)


@adapted_kernel(order=rows_of("x", -1, "columns"))
def take_columns(
    x: iron.In[T, iron.batch(M), K],
    order: iron.In[iron.i32, K],
    out: iron.Out[T, iron.batch(M), K],
    BM: iron.Tune[4, 1],
    BK: iron.Tune[256, 512],
) -> None:
    """`x[..., order]`."""
    j, i = iron.grid(iron.cdiv(K, BK), iron.cdiv(M, BM))
    rows, columns = i * BM + iron.arange(BM), iron.load(order, j * BK, BK)
    iron.store(out, (i * BM, j * BK), x[rows[:, None], columns])
