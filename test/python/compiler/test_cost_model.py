"""What the cost model keeps of a kernel, and which of it a call gets."""

import functools
import json

import numpy as np
import pytest

import iron
from bundles import unpack
from iron._core.annotations import setting_of
from iron._ir.instance import Instance
from iron._jit.compile import compile_bundle
from iron._jit.growing import GrowingBundle
from iron._jit.tuning import Tunings
from iron._runtime.device import current_device
from iron._runtime.launch import Bundle
from iron._tools.inspect.reports import Profile, kernel_report
from library import F16, assert_close, normal
from linking import Compiles, every_instance

M, N, K = iron.dims("M N K")


@iron.kernel
def product(
    x: iron.In[iron.f16, M, K],
    w: iron.In[iron.f16, N, K],
    y: iron.Out[iron.f16, M, N],
    BM: iron.Tune[128, 64, 32, 16],
    BN: iron.Tune[128, 64, 32],
    BK: iron.Tune[32, 16, 64],
):
    i, j = iron.grid(iron.cdiv(M, BM), iron.cdiv(N, BN))
    acc = iron.zeros((BM, BN))
    for k in range(0, K, BK):
        a, b = iron.load(x, (i * BM, k), (BM, BK)), iron.load(w, (j * BN, k), (BN, BK))
        acc = iron.dot(a, b.T, acc)
    iron.store(y, (i * BM, j * BN), acc.astype(iron.f16))


def row_sums(**options):
    @iron.kernel(**options)
    def sums(x: iron.In[iron.f32, M, K], y: iron.Out[iron.f32, M], BK: iron.Tune[1024, 256, 4096]):
        row, terms = iron.grid(M), iron.zeros((BK,))
        for k in range(0, K, BK):
            terms += iron.load(x[row], k, BK)
        y[row] = terms.sum()

    return sums


def bundle_of(kernel, target):
    return compile_bundle(every_instance([kernel._definition]), [target])


@functools.cache
def variants_of(kernel, target):
    return unpack(bundle_of(kernel, target)).manifest["entries"][0]["variants"]


def steps_of(kernel, target, **case):
    return kernel_report(kernel, case, Profile(target, None), [], False)["kernels"]


def as_a_gpu(**changes):
    """This device, under NVIDIA's name. Its variants run here."""
    facts = json.loads(current_device().info.target_json)
    return json.dumps(facts | {"type": "discrete", "vendor_id": 0x10DE} | changes)


def test_a_small_product_gets_smaller_tiles_than_a_large_one():
    def area(size):
        tuning = steps_of(product, "nvidia", M=size, N=size, K=4096)[0]["variant"]["tuning"]
        return tuning["BM"] * tuning["BN"]

    assert 4 * area(128) <= area(8192)


def test_each_kept_variant_is_right_and_several_run(rng):
    bundle, ran = Bundle(bundle_of(product, as_a_gpu(cores=2))), set()
    for m, n in (3, 20), (70, 130), (515, 500):
        x, w = normal(rng, F16, m, 72), normal(rng, F16, n, 72)
        launch = bundle.launch("product", {"x": x, "w": w})
        assert_close(launch.outputs["y"], x.astype(np.float64) @ w.T, F16)
        ran.add(launch.variant.index)
    assert len(ran) > 1


@pytest.mark.parametrize("target", ["amd-rdna2", "amd-rdna3"])
def test_amd_has_four_waves(target):
    assert min(variant["estimate"]["waves"] for variant in variants_of(product, target)) >= 4


def test_intel_gets_fewer_sums_a_thread_than_nvidia():
    def most_sums(target):
        tiles = ((v["tuning"], v["workgroup_size"][0]) for v in variants_of(product, target))
        return max(tuning["BM"] * tuning["BN"] // threads for tuning, threads in tiles)

    assert most_sums("intel-xe2") <= 32 < most_sums("nvidia")


def test_fragments_that_should_spill_give_way_to_a_lower_tier():
    def tier(target, size):
        [*_, step] = steps_of(iron.ops.attention, target, D=size, LQ=512, LK=512)
        return step["variant"]["tier"]

    assert [tier("intel-xe2", 128), tier("amd-rdna3", 128)] == ["subgroup", "coopmat"]


@pytest.mark.parametrize("tokens", [1, 512])
def test_an_experts_estimate_counts_its_product(tokens):
    case = {"M": tokens, "S": 8, "X": 1, "E": 32, "N": 768, "K": 2048}
    *_, product = steps_of(iron.ops.expert_linear, "amd-rdna2", **case)
    assert "K" in product["variant"]["estimate"]["busy"]


def test_a_cpu_takes_the_first_values_that_fit():
    for variant in variants_of(row_sums(), "lavapipe"):
        assert variant["tuning"] == {"BK": 1024} and "estimate" not in variant


@pytest.mark.parametrize(("lengths", "kept"), [((200, 256), 256), ((2**20, 2**21), 4096)])
def test_typical_sizes_decide_what_is_kept(lengths, kept):
    kernel = row_sums(typical={"K": lengths, "M": (1, 1) if kept > 256 else (4096, 8192)})
    assert variants_of(kernel, "nvidia")[0]["tuning"] == {"BK": kept}


@pytest.mark.parametrize(
    ("typical", "told"),
    [
        ((1, 2), "typical is a dict"),
        ({"k": (1, 2)}, "typical names 'k'"),
        ({"K": 5}, "needs the least and the most"),
        ({"K": (5, 4)}, "needs the least and the most"),
        ({"K": (1.0, 4)}, "needs the least and the most"),
    ],
)
def test_bad_typical_sizes_are_refused(typical, told):
    with pytest.raises(iron.CompileError, match=told):
        row_sums(typical=typical)


def test_values_that_would_refuse_other_calls_or_do_not_compile_are_passed_over():
    @iron.kernel(typical={"N": (2**22, 2**24)})
    def fill(y: iron.Out[iron.f32, N], B: iron.Tune[64, 128, 256], WAY: iron.Tune[0, 1]):
        if WAY:
            iron.zeros((3,)).reshape(2)
        iron.require(N % B == 0, "N must be whole tiles")
        iron.store(y, iron.grid(N // B) * B, iron.zeros((B,)))

    assert {json.dumps(v["tuning"]) for v in variants_of(fill, "nvidia")} == {'{"B": 64, "WAY": 0}'}


def test_values_that_would_refuse_a_call_in_place_are_passed_over():
    @iron.kernel(typical={"N": (2**22, 2**24)})
    def copy(x: iron.In[iron.f32, N], y: iron.Out[iron.f32, N], B: iron.Tune[64, 512]):
        if B == 64:
            iron.may_alias(x, y)
        start = iron.grid(iron.cdiv(N, B)) * B
        iron.store(y, start, iron.load(x, start, B))

    assert {v["tuning"]["B"] for v in variants_of(copy, "nvidia")} == {64}


def test_a_kernel_with_threads_passes_over_values_that_spill_fail_or_refuse():
    @iron.kernel(threads=64)
    def moments(x: iron.In[iron.f32, M, K], y: iron.Out[iron.f32, M, K], U: iron.Tune[32, 3, 6, 4]):
        assert U % 2 == 0
        iron.require(K % (6 if U == 6 else 32) == 0, "K must be whole runs")
        row, first, second = iron.thread_grid(M), iron.zeros((U,)), iron.zeros((U,))
        for k in range(0, K, U):
            values = iron.load(x[row], k, U)
            first, second = first + values, second + values * values
        iron.store(y[row], 0, first * second)

    chosen = [variants_of(moments, target)[0]["tuning"]["U"] for target in ("nvidia", "intel-xe2")]
    assert chosen == [32, 4]


def test_values_whose_constants_take_a_buffer_too_many_are_passed_over():
    row = iron.In[iron.f32, N]

    @iron.kernel(typical={"N": (2**22, 2**24)})
    def windowed(
        a: row,
        b: row,
        c: row,
        d: row,
        e: row,
        f: row,
        g: row,
        y: iron.Out[iron.f32, N],
        B: iron.Tune[32, 512],
    ):
        start = iron.grid(iron.cdiv(N, B)) * B
        values = iron.constant(np.resize(np.hanning(32), B), iron.f32)[iron.arange(B)]
        for factor in (a, b, c, d, e, f, g):
            values *= iron.load(factor, start, B)
        iron.store(y, start, values)

    assert {v["tuning"]["B"] for v in variants_of(windowed, "floor")} == {32}


def test_the_cache_keeps_a_search(tmp_path, monkeypatch):
    monkeypatch.setenv("IRON_CACHE_DIR", str(tmp_path))
    first, compiles = bundle_of(product, "amd-rdna2"), Compiles(monkeypatch)
    instance = Instance(product._definition, {})
    assert compile_bundle([instance], ["amd-rdna2"]) == first
    assert compiles.count == 0 and len(instance.traced) < 8


@pytest.mark.parametrize(
    ("target", "rows", "kernel"),
    [
        ("nvidia", 1, "linear_levels"),
        ("nvidia", 48, "linear_strips"),
        ("amd-rdna2", 4, "level_runs"),
    ],
)
def test_linear_takes_the_kernel_that_suits_the_target(target, rows, kernel):
    op = iron.export(iron.ops.linear, SPLITS=(1, 0))
    steps = steps_of(op, target, T=iron.f16, W="q4_0", M=rows, N=8192, K=4096)
    assert [step["entry"].split(".")[0] for step in steps] == [kernel]


def test_a_call_compiles_the_rivals_of_an_op_and_cuts_only_a_long_sum(rng):
    op = iron.export(iron.ops.linear, T=iron.f16, W=iron.f16, bias=False, SPLITS=(1, 8))._definition
    constants = next(op.signature.settings())
    bundle = GrowingBundle(op, constants, as_a_gpu(), Tunings(""))
    for depth, parts in (64, 1), (8192, 8):
        x, w = normal(rng, F16, 9, depth), normal(rng, F16, 24, depth)
        consts = {name: setting_of(constants[name]) for name in op.signature.consts}
        launch = bundle.launch("linear", {"x": x, "w": w, **consts})
        assert_close(launch.outputs["out"], x.astype(np.float64) @ w.T, F16)
        assert launch.variant.tuning == {"SPLITS": parts}
