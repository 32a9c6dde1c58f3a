"""Matrix products of generated shapes and views. The cases are the same on every run."""

import numpy as np
import pytest

import kernels
import lanes
from iron import bf16, f16, f32, i8
from oracle import check_ringed_linear, random

hypothesis = pytest.importorskip("hypothesis")
st = hypothesis.strategies

# Multiples of 16 and rings of 16 keep the aligned variants in play.
SIZES = st.integers(0, 100) | st.sampled_from([16, 32, 48, 64, 96])
RINGS = st.tuples(st.integers(0, 2), st.sampled_from([0, 16, 1, 2, 5]))
STEPS = st.sampled_from([1, 1, 1, 2, -1])
PLACES = st.just({"before": (1, 0), "after": (1, 16)}) | st.fixed_dictionaries(
    {"before": RINGS, "after": RINGS, "steps": st.tuples(STEPS, STEPS), "by_columns": st.booleans()}
)


@lanes.spread(
    "dtype",
    [[f32], [bf16], [f16], [f16], [i8], [f16], [i8], [i8]],
    (lanes.PLAIN, lanes.SUBGROUP, lanes.COOPMAT, lanes.FLOOR, *lanes.WIDTHS, lanes.COOPMAT),
)
def test_any_shape_and_view(lane, dtype):
    matmul = kernels.make_matmul(dtype)

    @hypothesis.settings(max_examples=30, derandomize=True, database=None, deadline=None)
    @hypothesis.given(SIZES, SIZES, SIZES, st.tuples(PLACES, PLACES, PLACES))
    def check(m, n, k, places):
        rng = np.random.default_rng([m, n, k])
        check_ringed_linear(matmul, random(rng, (m, k), dtype), random(rng, (n, k), dtype), *places)
        lane.assert_ran(dtype)

    check()
