"""`shuffle_operands`, by which a dot's lanes share its operands, against NumPy in f64."""

import iron
from kernels import make_matmul
from lanes import NARROW, PLAIN, SUBGROUP, WIDE, Lane, spread
from oracle import check_ringed_linear, random


@spread(
    "dtype, m, n, k, block",
    [
        (iron.f32, 37, 45, 53, 32),
        (iron.f16, 33, 17, 70, 32),
        (iron.bf16, 19, 35, 41, 32),
        (iron.f32, 21, 9, 27, 16),
        (iron.f32, 9, 21, 27, 16),
        (iron.i8, 35, 31, 77, 32),
    ],
    [SUBGROUP, NARROW, WIDE, Lane("subgroup", unrolled=True), PLAIN],
)
def test_a_shuffled_dot_at_ragged_sizes(lane, dtype, m, n, k, block, rng):
    kernel = make_matmul(dtype)._override({"shuffle_operands": True}, BLOCK=block)
    x, w = random(rng, (m, k), dtype), random(rng, (n, k), dtype)
    check_ringed_linear(kernel, x, w)
    index = lane.assert_ran(dtype).index
    [bundle] = kernel._bundles.values()
    needs = bundle.manifest["entries"][0]["variants"][index]["requirements"]
    assert ("subgroupShuffle" in needs.get("features", ())) == (lane.tier == "subgroup")
