"""iron.ops.rms_norm_linear, against NumPy in f64."""

import numpy as np
import pytest

from iron.ops import rms_norm_linear
from lanes import spread
from library import BF16, F16, F32, check, normal, random_weights, steps, unit, wide

pytestmark = pytest.mark.usefixtures("untuned")


@spread("dtype, m, k", [(F16, 1, 2100), (BF16, 2, 77), (F32, 2, 1025)])
def test_a_few_rows_take_one_launch(lane, dtype, m, k, rng):
    given = [normal(rng, dtype, *shape) for shape in [(m, k), (k,), (21, k), (21,)]]
    y = rms_norm_linear(*given, "relu", eps=0.5)
    assert steps() == ["normed_rows"]
    x, norm, w, bias = wide(*given)
    check(y, np.maximum(unit(x, 0.5) * norm @ w.T + bias, 0), dtype)


@spread("m, kernels", [(1, ["normed_codes"]), (9, ["rms_norm", "linear"])])
def test_a_gated_unit_on_quantised_weights(lane, m, kernels, rng):
    x, norm = normal(rng, F32, m, 512), normal(rng, F32, 512)
    (w, exact), (up, exact_up) = (random_weights(rng, "Q4_K", 19, 512) for _ in range(2))
    y = rms_norm_linear(x, norm, w, up=up)
    assert steps() == kernels
    rows = unit(x.astype(np.float64), 1e-6) * norm
    check(y, (rows @ exact.T) * (rows @ exact_up.T), F32, 1e-4)


@pytest.mark.parametrize(("size", "eps"), [(1e37, 1e-6), (1e-30, 0.0), (0.0, 1e-6)])
def test_rows_of_any_size(size, eps, rng):
    x, norm, w = normal(rng, F32, 2, 300) * size, normal(rng, F32, 300), normal(rng, F16, 5, 300)
    check(rms_norm_linear(x, norm, w, eps=eps), unit(*wide(x), eps) * norm @ w.T, F32)
