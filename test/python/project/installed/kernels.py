from helpers.steps import step

import iron

(N,) = iron.dims("N")


@iron.kernel
def count(y: iron.Out[iron.i32, N], B: iron.Tune[64, 32]):
    """Its result shows the helper and the tuning that it was built with."""
    start = iron.grid(iron.cdiv(N, B)) * B
    iron.store(y, start, step(iron.arange(B) + start) + B)
