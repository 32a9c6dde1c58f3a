"""Ops against NumPy: from Python, in the interpreter, and from a bundle."""

import json
import math
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import iron
import ops
import processes
from iron._runtime.launch import Batch, BoundCall, Bundle, last_variant
from linking import Compiles
from manifest_schema import violations
from ops import M, N


@pytest.fixture(params=["device", "interpreter"])
def anywhere(request, monkeypatch):
    monkeypatch.setenv("IRON_INTERPRET", str(int(request.param == "interpreter")))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ops")
    (folder / "shipped.py").write_text(
        f"import sys\nsys.path.insert(0, {str(processes.ROOT / 'test/python/support')!r})\n"
        "import iron, ops\n"
        "iron.export(ops.matmul, name='product', T=iron.f32)\n"
        "iron.export(ops.difference_of_totals)\n"
        "iron.export(ops.block_sums)\n"
        "iron.export(ops.layer)\n"
    )
    command = "iron", "build", "shipped.py", "-o", "ops.vkpack", "--target", "native"
    result = processes.run(*command, cwd=folder)
    assert result.returncode == 0, result.stderr
    return folder / "ops.vkpack"


def normal(rng, *shape):
    return rng.standard_normal(shape).astype(np.float32)


def assert_close(found, wanted):
    np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-3)


def steps(explanation):
    return re.findall(r"step \d+ +([\w.]+).* chose (\w+)", explanation)


def scratch_bytes(bundle, entry, **arguments):
    dtype, (size,) = BoundCall(bundle, entry, arguments).handle.query("<scratch>")
    assert dtype == "u8"
    return size


@pytest.mark.parametrize(("m", "k", "n"), [(1, 200, 19), (16, 1, 16), (17, 70, 5), (0, 3, 4)])
def test_split_k(anywhere, rng, m, k, n):
    x, w = normal(rng, m, k), normal(rng, k, n)
    assert_close(ops.matmul(x, w), x.astype(float) @ w)


def test_each_step_selects_its_own_variant(rng, open_device):
    w = normal(rng, 64, 16).astype(np.float16)
    for tier in ("plain", "coopmat"):
        with open_device(tier=tier):
            for m, index, names in ((32, 0, ["whole.1"]), (16, 1, ["partial.1", "add_rows.1"])):
                x = normal(rng, m, 64).astype(np.float16)
                assert_close(ops.matmul(x, w), x.astype(float) @ w)
                variant = last_variant()
                assert (variant.index, variant.tier, variant.tuning) == (index, tier, {"SPLITS": 4})
                ran = steps(variant.explanation)
                assert [name for name, _ in ran] == names
                assert ran[0][1] == tier
            assert ran[1][1] != "coopmat"
            assert "needs M > 16; M is 16" in variant.explanation


@pytest.mark.parametrize("n", [0, 1, 64, 1001])
def test_two_passes(anywhere, rng, n):
    x = normal(rng, n)
    assert_close(ops.total(x, factor=0.5), [x.sum(dtype=float) / 2])


def test_nested_ops(anywhere, rng):
    x = normal(rng, 2, 300)
    assert_close(ops.difference_of_totals(x), [x[0].sum(dtype=float) - x[1].sum(dtype=float)])


@pytest.mark.parametrize("skip", [0, 2, 5])
def test_views_of_scratch_and_of_strided_inputs(anywhere, rng, skip):
    host = normal(rng, 14, 5)
    x = host[::-2].T
    woven = np.stack([x, -x[::-1, ::-1]], axis=1).reshape(10, 7)
    found = ops.shuffle(iron.asarray(host)[::-2].T, skip=skip).numpy()
    np.testing.assert_array_equal(found, woven[skip:].T)


def test_consts_optional_tensors_batches_and_aliases(anywhere, rng):
    x, bias = normal(rng, 2, 4, 9), normal(rng, 9)
    assert_close(ops.layer(x, factor=3.0), x * 6)
    in_slices = ops.layer(iron.asarray(x)[:, :3], factor=3.0, bias=bias, activation="relu")
    assert_close(in_slices.numpy(), np.maximum(2 * (x[:, :3] * 3 + bias), 0))
    in_place = x.copy()
    ops.layer(in_place, in_place, 0.25)
    assert_close(in_place, x / 2)


def test_requirements_hold_only_on_their_path(anywhere, rng):
    @iron.op
    def pick(x: iron.In[iron.f32, M, N], y: iron.Out[iron.f32, 1], row: iron.i32):
        if row < 0 or not N:
            iron.require(M == 1, "without a row, x must have just one")
            ops.total(x.reshape(-1), y, 1.0)
        else:
            ops.total(x[row], y, max(row, 2))

    x = normal(rng, 4, 8)
    assert_close(pick(x, row=3), [3 * x[3].sum()])
    assert_close(pick(x[:1], row=-1), [x[0].sum()])
    with pytest.raises(iron.ArgumentError, match="pick: without a row, x must have just one"):
        pick(x, row=-1)
    with pytest.raises(iron.ArgumentError, match="index row is outside axis 0 of x"):
        pick(x, row=4)


def test_a_call_can_settle_a_callees_consts_and_listed_dimensions(anywhere, rng):
    width = iron.dim("width", values=(2, 4))

    @iron.kernel
    def copy(
        x: iron.In[iron.f32, width], y: iron.Out[iron.f32, width], flip: iron.Const[False, True]
    ):
        tile = iron.load(x, 0, width)
        iron.store(y, 0, -tile if flip else tile)

    @iron.func
    def flat(tensor):
        return tensor.reshape(math.prod(tensor.shape))

    @iron.op
    def flatten(x: iron.In[iron.f32, M, N], y: iron.Out[iron.f32, M * N]):
        copy(flat(x), y, M > N)

    x = normal(rng, 2, 2)
    np.testing.assert_array_equal(flatten(x), x.ravel())
    np.testing.assert_array_equal(flatten(x[:, :1]), -x[:, 0])
    with pytest.raises(iron.ArgumentError, match=r"step 1: .*width.* is 3"):
        flatten(normal(rng, 1, 3))


def test_scratch_that_cannot_be_made_refuses_the_call(rng):
    @iron.op
    def greedy(x: iron.In[iron.f32, M, N], y: iron.Out[iron.f32, M, N]):
        ops.affine(x, iron.scratch((2**30, 2**16, M, N), iron.f32)[0, 0], 1.0)
        ops.affine(x, y, 1.0)

    with pytest.raises(iron.DeviceError, match="cannot make an op's 281474976710656 bytes"):
        greedy(normal(rng, 1, 1))


def test_a_refused_call_runs_no_step(anywhere, rng):
    @iron.op
    def halfway(x: iron.In[iron.f32, M, N], y: iron.InOut[iron.f32, M, N]):
        ops.affine(x, y, 2.0)
        ops.affine(x[1:], y, 2.0)

    y = iron.asarray(np.ones((3, 4), np.float32))
    with pytest.raises(
        iron.ArgumentError, match=r"halfway: step 2: affine.*M is 2 in x and 3 in y"
    ):
        halfway(normal(rng, 3, 4), y)
    with pytest.raises(iron.ArgumentError, match="the axes to merge are not contiguous"):
        ops.matmul(normal(rng, 3, 8), normal(rng, 8, 2), y[:, :2])
    with pytest.raises(iron.ArgumentError, match="K must not be empty"):
        ops.matmul(normal(rng, 3, 0), normal(rng, 0, 4), y)
    assert (y.numpy() == 1).all()


def test_arithmetic_that_has_no_answer_refuses_the_call(anywhere):
    @iron.op
    def extreme(x: iron.In[iron.f32, M, N], y: iron.Out[iron.f32, M, N], n: iron.i64):
        ops.affine(x, y, n * n // (n - 1) if n < 9 and 8 // n else n * n % 7)

    x = np.ones((1, 2), np.float32)
    assert_close(extreme(x, n=2), x * 4)
    assert_close(extreme(x, n=2**31), x * (2**62 % 7))
    for n, message in (0, "divides by zero"), (1, "divides by zero"), (2**32, "overflows 64 bits"):
        with pytest.raises(iron.ArgumentError, match=message):
            extreme(x, n=n)


def test_a_later_call_sees_a_changed_global_or_kernel(rng):
    factor = 2.0

    @iron.op
    def scaled(x: iron.In[iron.f32, N], y: iron.Out[iron.f32, 1]):
        ops.total(x, y, factor)

    x = normal(rng, 10)
    for factor in (2.0, 3.0):
        assert_close(scaled(x), [x.sum() * factor])


def test_a_new_op_takes_its_kernels_from_the_disk_cache(rng, monkeypatch):
    x = normal(rng, 10)
    ops.total._override()(x, factor=1.0)
    compiles = Compiles(monkeypatch)
    assert_close(ops.total._override()(x, factor=1.0), [x.sum()])
    assert compiles.count == 0


def test_a_repeated_call_on_device_arrays_outlives_its_scratch(rng):
    hosts = normal(rng, 100), np.ones(3_000_000, np.float32)
    arrays, y = [iron.asarray(x) for x in hosts], iron.asarray(np.zeros(1, np.float32))
    for index in (0, 0, 1, 0, 0, 1):
        ops.total(arrays[index], y, 1.0)
        assert_close(y.numpy(), [hosts[index].sum(dtype=float)])


def test_threads_share_growing_scratch(rng):
    def run(n):
        x = np.full(n, n % 7, np.float32)
        return ops.total(x, factor=1.0)[0] == n * (n % 7)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(run, [100, 1_200_001, 100, 5000, 1_200_001, 2_400_002] * 2))


def test_a_bundle_lists_only_what_was_exported(built):
    bundle = Bundle(built)
    entries = {entry["name"]: entry.get("private", False) for entry in bundle.manifest["entries"]}
    public = {name for name, is_private in entries.items() if not is_private}
    assert public == {"product", "difference_of_totals", "block_sums", "layer"}
    assert entries["partial.1"] and entries["total.1"]
    with pytest.raises(iron.ArgumentError, match=r"no entry named partial\.1"):
        bundle.launch("partial.1", {})


def test_a_query_gives_the_scratch(built, rng):
    bundle, w = Bundle(built), normal(rng, 8, 32)
    assert scratch_bytes(bundle, "product", x=normal(rng, 2, 8), w=w) == 4 * 2 * 32 * 4
    assert scratch_bytes(bundle, "product", x=normal(rng, 17, 8), w=w) == 0
    # Its own 8 bytes take 256, and its two calls use the same 512 in turn.
    assert scratch_bytes(bundle, "difference_of_totals", x=normal(rng, 2, 64 * 128)) == 768
    assert scratch_bytes(bundle, "block_sums", x=normal(rng, 5)) == 0


def test_a_long_op_needs_only_its_peak_of_scratch(rng):
    @iron.op
    def chain(x: iron.In[iron.f32, M, N], y: iron.Out[iron.f32, M, N], bias: iron.In[iron.f32, N]):
        for _ in range(299):
            after = iron.scratch((M, N), iron.f32)
            ops.affine(x, after, 1.0, bias)
            x = after
        ops.affine(x, y, 1.0, bias)

    x, bias = normal(rng, 4, 64), normal(rng, 64)
    assert_close(chain(x, bias=bias) / 300, x / 300 + bias)
    bundle, arguments = chain._prepare(x, bias=bias)
    assert scratch_bytes(bundle, "chain", **arguments) == 2 * x.nbytes


def test_scratch_starts_as_zeros_in_bytes_that_an_earlier_tensor_had(rng):
    @iron.op
    def reuses(x: iron.In[iron.f32, M, N], y: iron.Out[iron.f32, M, N]):
        first, second = iron.scratch((M, N), iron.f32), iron.scratch((M, N), iron.f32)
        ops.affine(x, first, 1.0)
        ops.affine(first, y, 1.0)
        ops.affine(x[:1], second[:1], 2.0)
        ops.affine(second, y, 1.0)

    x = normal(rng, 4, 64)
    np.testing.assert_array_equal(reuses(x), np.vstack([2 * x[:1], np.zeros((3, 64))]))
    bundle, arguments = reuses._prepare(x)
    assert scratch_bytes(bundle, "reuses", **arguments) == x.nbytes


def test_one_variant_passes_on_each_value_of_a_const_and_an_optional_tensor(built, rng):
    bundle, x, bias = Bundle(built), normal(rng, 3, 9), normal(rng, 9)
    [layer] = (entry for entry in bundle.manifest["entries"] if entry["name"] == "layer")
    assert len(layer["variants"]) == 1
    for given, linear in ({}, 6 * x), ({"bias": bias}, 6 * x + 2 * bias):
        for activation, wanted in ("none", linear), ("relu", np.maximum(linear, 0)):
            arguments = {"x": x, "factor": 3.0, "activation": activation, **given}
            assert_close(bundle.launch("layer", arguments).outputs["y"], wanted)
    assert_close(bundle.launch("layer", {"x": x, "factor": 3.0}).outputs["y"], 6 * x)


def test_a_batch_replays_ops_that_share_scratch(built, rng):
    bundle, hosts = Bundle(built), [normal(rng, 2, n) for n in (100, 1_100_000, 7)]
    calls = [BoundCall(bundle, "difference_of_totals", {"x": iron.asarray(x)}) for x in hosts]
    batch = Batch(calls[0].device)
    for call in calls:
        batch.add(call)
    for _ in range(2):
        batch.run()
        for call, x in zip(calls, hosts, strict=True):
            wanted = x[0].sum(dtype=float) - x[1].sum(dtype=float)
            np.testing.assert_allclose(call.made["y"].numpy(), [wanted], atol=0.05)


@pytest.mark.parametrize(("m", "names"), [(3, ["partial.1", "add_rows.1"]), (40, ["whole.1"])])
def test_iron_run(built, rng, tmp_path, m, names):
    x, w = normal(rng, m, 100), normal(rng, 100, 9)
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "w.npy", w)
    files = (f"{name}={name}.npy" for name in "xwy")
    result = processes.run("iron-run", built, "product", *files, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert [name for name, _ in steps(result.stdout)] == names
    assert_close(np.load(tmp_path / "y.npy"), x.astype(float) @ w)


def edited(built, tmp_path, edit):
    with zipfile.ZipFile(built) as old, zipfile.ZipFile(tmp_path / "new.vkpack", "w") as new:
        manifest = json.loads(old.read("manifest.json"))
        edit({entry["name"]: entry["variants"] for entry in manifest["entries"]})
        new.writestr("manifest.json", json.dumps(manifest))
        for name in set(old.namelist()) - {"manifest.json"}:
            new.writestr(name, old.read(name))
    return Bundle(tmp_path / "new.vkpack")


def test_a_tuning_whose_step_has_no_variant_gives_way_to_the_next(built, rng, tmp_path):
    def limit_splits(entries):
        for variant in entries["partial.1"]:
            variant["rules"].append("S == 2 and N < 5")

    bundle, x, w = edited(built, tmp_path, limit_splits), normal(rng, 2, 50), normal(rng, 50, 5)
    launch = bundle.launch("product", {"x": x, "w": w[:, :4]})
    assert launch.variant.tuning == {"SPLITS": 2}
    assert re.search(r"path 2 +step 1: partial\.1.*no variant fits", launch.variant.explanation)
    assert_close(launch.outputs["y"], x.astype(float) @ w[:, :4])
    with pytest.raises(iron.DeviceError, match="no path fits"):
        bundle.launch("product", {"x": x, "w": w})


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda v: v["steps"][0].update(entry="gone"), "calls gone, which is not an entry"),
        (lambda v: v["steps"][0]["arguments"][0].update(tensor="z"), "view of z, which is not"),
        (lambda v: v["steps"][0]["arguments"][0].update(strides=[]), "one stride an axis"),
        (lambda v: v["steps"][0]["arguments"][1].update(offset="99"), "leaves its buffer"),
        (lambda v: v["scratch"][0].update(shape=["stride(x, 0)"]), "not an integer known there"),
        (lambda v: v["scratch"][0].update(shape=["0 - N"]), "would be 0 - N = -3"),
        (lambda v: v["scratch"][0].update(shape=["2147483647"] * 3), "overflows 64 bits"),
        (
            lambda v: v["steps"][0].update(
                entry="total.1",
                arguments=[
                    {"name": "x", "tensor": "x", "offset": "0", "shape": ["N"], "strides": ["1"]},
                    {"name": "y", "tensor": "y", "offset": "0", "shape": ["1"], "strides": ["1"]},
                    {"name": "factor", "expression": "factor"},
                ],
            ),
            "ops nest past the limit of 16",
        ),
    ],
)
def test_a_malformed_op_is_refused(built, rng, tmp_path, edit, message):
    with pytest.raises(iron.Error, match=message):
        bundle = edited(built, tmp_path, lambda entries: edit(entries["total.1"][0]))
        bundle.launch("difference_of_totals", {"x": normal(rng, 2, 3)})


def test_ops_follow_the_schema(built):
    assert violations(Bundle(built).manifest) == []


@iron.kernel
def write_flag(flag: iron.i32, y: iron.Out[iron.i32, 1]):
    y[0] = flag


@iron.func
def is_wide(size):
    return 1 if size > 4 else 0


@iron.func
def with_a_branch(x, n):
    return n > 0 and is_wide(N // n)


@iron.func
def with_a_check(x, n):
    return n == 0 or N % n != 0 or x.reshape(n, -1).shape[1] > 4


@pytest.mark.parametrize(
    ("condition", "expected"), [(with_a_branch, [0, 1, 0, 0]), (with_a_check, [1, 1, 0, 1])]
)
def test_what_follows_and_or_or_binds_only_calls_that_reach_it(condition, expected, anywhere):
    @iron.op
    def test(x: iron.In[iron.f32, N], n: iron.i32, y: iron.Out[iron.i32, 1]):
        write_flag(1 if condition(x, n) else 0, y)

    assert [test(np.ones(12, np.float32), n)[0] for n in (0, 2, 3, 5)] == expected


def test_a_shape_is_not_searched_by_the_form_of_its_sizes():
    @iron.op
    def count(x: iron.In[iron.f32, N], y: iron.Out[iron.i32, 1]):
        write_flag(x.shape.count(4), y)

    with pytest.raises(iron.CompileError, match="count cannot take a value that each call gives"):
        count(np.ones(4, np.float32))
