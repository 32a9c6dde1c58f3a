"""Launches of a bundle made by glslang, so that a fault here is not the compiler's."""

import io
import json
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import iron
import processes
from iron._runtime.device import current_device
from iron._runtime.launch import Batch, BoundCall, Bundle, last_variant
from iron._runtime.staging import stage
from iron._runtime.timing import measure

# y = ±scale * x except where x is 0, which leaves y alone; count[0] counts launches.
SHADER = """
#version 450
layout(local_size_x = 8) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) writeonly buffer Y { float y[]; };
layout(binding = 2) buffer Count { int count[]; };
layout(push_constant) uniform Arguments {
  int n, xAt, xRow, xColumn, yAt, yRow, yColumn, countAt;
  float scale;
};
void main() {
  int i = int(gl_WorkGroupID.x);
  for (int j = int(gl_LocalInvocationID.x); j < n; j += 8) {
    float value = x[xAt + i * xRow + j * xColumn];
    if (value != 0.0)
      y[yAt + i * yRow + j * yColumn] = SIGN * scale * value;
  }
  if (gl_GlobalInvocationID.x == 0)
    count[countAt] += 1;
}
"""


def tensor(name, role, dtype, shape):
    return {"name": name, "kind": "tensor", "role": role, "dtype": dtype, "shape": shape}


def variant(tier, sign, rules):
    places = [[f"offset({t})", f"stride({t}, 0)", f"stride({t}, 1)"] for t in "xy"]
    return {
        "tier": tier,
        "target": "test",
        "constants": {"sign": sign},
        "tuning": {"BN": 8},
        "requirements": {"vulkan": "1.1", "features": [], "limits": {}, "fragments": []},
        "rules": rules,
        "workgroup_size": [8, 1, 1],
        "grid": ["M", "1", "1"],
        "bindings": ["x", "y", "count"],
        "arguments": ["N", *places[0], *places[1], "offset(count)", "scale"],
        "module": f"modules/{'aa' if sign == 'plus' else 'bb'}.spv",
    }


MANIFEST = {
    "format_version": 1,
    "entries": [
        {
            "name": "scaled",
            "parameters": [
                tensor("x", "in", "f32", ["M", "N"]),
                tensor("y", "out", "f32", ["M", "N"]),
                tensor("count", "inout", "i32", ["1"]),
                {"name": "scale", "kind": "scalar", "dtype": "f32"},
                {"name": "sign", "kind": "const", "values": ["plus", "minus"]},
            ],
            "variants": [
                variant("subgroup", "plus", ["stride(x, 1) == 1"]),
                variant("plain", "plus", []),
                variant("plain", "minus", []),
            ],
        }
    ],
}

VIEWS = {
    "dense": lambda a: a,
    "transposed": lambda a: a.T,
    "inner": lambda a: a[1:-2, 3:-1],
    "stepped": lambda a: a[::2, 1::3],
    "reversed": lambda a: a[::-1, -2::-2],
    "empty": lambda a: a[20:],
}


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("glsl")
    (folder / "scaled.comp").write_text(SHADER)
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("manifest.json", json.dumps(MANIFEST))
        for name, sign in (("aa", "1.0"), ("bb", "-1.0")):
            flags = ["--target-env", "vulkan1.1", f"-DSIGN={sign}", "-o", name]
            result = processes.run("glslang", *flags, "scaled.comp", cwd=folder)
            assert result.returncode == 0, result.stdout
            archive.write(folder / name, f"modules/{name}.spv")
    return data.getvalue()


@pytest.fixture(scope="module")
def bundle(packed):
    return Bundle(packed)


@pytest.fixture
def x(rng):
    return rng.integers(1, 100, (11, 13)).astype(np.float32)


def arguments(**given):
    return {"count": np.zeros(1, np.int32), "scale": 2.0, **given}


def scaled(bundle, **given):
    return bundle.launch("scaled", arguments(**given))


@pytest.mark.parametrize("x_view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("place", [np.asarray, iron.asarray], ids=["host", "device"])
def test_a_missing_output_is_made_of_the_inputs_kind(bundle, x, x_view, place):
    view = x_view(place(x))
    (y,) = scaled(bundle, x=view).outputs.values()
    assert type(y) is type(view)
    np.testing.assert_array_equal(np.asarray(y), 2 * x_view(x), strict=True)


@pytest.mark.parametrize("y_view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("place", [np.copy, iron.asarray], ids=["host", "device"])
def test_only_what_the_kernel_stores_changes(bundle, x, y_view, place):
    x[::3, ::2] = 0
    expected = np.full_like(x, -7)
    whole = place(expected)
    assert scaled(bundle, x=y_view(x), y=y_view(whole)).outputs == {}
    y_view(expected)[...] = np.where(y_view(x), 2 * y_view(x), -7)
    np.testing.assert_array_equal(np.asarray(whole), expected)


def test_broadcast_inputs_are_read(bundle, x):
    for view in (np.broadcast_to(x[0], x.shape), np.broadcast_to(x[:, :1], x.shape)):
        np.testing.assert_array_equal(scaled(bundle, x=view).outputs["y"], 2 * view)


def test_an_inout_array_is_read_and_written_back(bundle, x):
    count = np.array([41], ">i4")
    scaled(bundle, x=x, count=count)
    assert count[0] == 42


@pytest.mark.parametrize("scale", [3, 3.0, np.float16(3), np.int64(3), iron.bf16.numpy.type(3)])
def test_scalars_and_consts_arrive(bundle, x, scale):
    launch = scaled(bundle, x=x, scale=scale, sign="minus")
    np.testing.assert_array_equal(launch.outputs["y"], -3 * x)
    assert launch.variant.index == 2


def test_the_variant_that_ran_is_reported(bundle, x, open_device):
    fast = scaled(bundle, x=x).variant
    assert (fast.index, fast.is_general, str(fast)) == (0, False, "subgroup (test) BN=8")
    assert last_variant() is fast
    assert isinstance(fast.statistics(), dict)

    general = scaled(bundle, x=iron.asarray(x).T).variant
    assert (general.index, general.is_general) == (1, True)
    assert "stride(x, 1) == 1" in general.explanation

    with open_device(tier="plain"):
        assert scaled(bundle, x=x).variant.tier == "plain"
    assert scaled(bundle, x=x).variant.tier == "subgroup"


@pytest.mark.parametrize("view", [*VIEWS.values(), lambda a: np.broadcast_to(a[:, :1], a.shape)])
def test_numpy_views_get_the_variant_of_a_dense_copy(bundle, x, view):
    assert scaled(bundle, x=view(x)).variant.index == 0


def test_a_large_broadcast_is_stored_once(bundle, x):
    shape = (2**31 // x.size, *x.shape)
    staged = stage({"x": np.broadcast_to(x, shape)}, [], current_device())["x"]
    assert (staged.shape, staged._strides) == (shape, (0, 13, 1))
    np.testing.assert_array_equal(staged[-1].numpy(), x)


def test_a_call_follows_its_arrays_but_never_mixes_devices(bundle, x, open_device):
    on_default = iron.asarray(x)
    with open_device(tier="plain"):
        on_plain = iron.asarray(on_default)
        with pytest.raises(iron.ArgumentError, match=r"x is on .* `with` block"):
            scaled(bundle, x=on_default)
    assert scaled(bundle, x=on_plain).variant.tier == "plain"
    with pytest.raises(iron.ArgumentError, match=r"y is on .*, but x is on another"):
        scaled(bundle, x=on_plain, y=on_default)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: {"y": x[:, 1:].copy()}, "N is 13 in x and 12 in y"),
        (lambda x: {"x": x.astype(np.float16)}, "f16"),
        (lambda x: {"x": x.astype(np.float64)}, "x has dtype float64"),
        (lambda x: {"x": x.tolist()}, "x has type list"),
        (lambda x: {"x": x[0]}, r"\bx\b"),
        (lambda x: {"x": None}, r"\b[xM]\b"),
        (lambda x: {"scale": None}, "scale"),
        (lambda x: {"scale": x}, "scale"),
        (lambda x: {"scale": 2**64}, "scale does not fit"),
        (lambda x: {"sign": "times"}, "times"),
        (lambda x: {"sign": "plus\0"}, "NUL"),
        (lambda x: {"bias": 1}, "bias"),
        (lambda x: {"y": x[::-1]}, "y is an output, and overlaps x"),
        (lambda x: {"y": x}, "the output y overlaps x"),
        (lambda x: {"y": as_strided(x.copy(), x.shape, (8, 4))}, "y .* may overlap itself"),
        (lambda x: {"y": np.broadcast_to(x.copy(), x.shape)}, "y is an output.* read-only"),
        (lambda x: {"y": np.broadcast_to(x[0].copy(), x.shape)}, "y is an output.* broadcast"),
    ],
)
def test_wrong_calls_name_the_cause(bundle, x, change, message):
    with pytest.raises(iron.ArgumentError, match=message):
        scaled(bundle, **{"x": x, **change(x)})


def test_interleaved_views_do_not_overlap(bundle, x):
    expected = 2 * x[:, :-1:2]
    scaled(bundle, x=x[:, :-1:2], y=x[:, 1::2])
    np.testing.assert_array_equal(x[:, 1::2], expected)


def test_bundles_load_from_paths(packed, x, tmp_path):
    path = tmp_path / "déjà vu.vkpack"
    with pytest.raises(iron.BundleError, match="déjà vu"):
        Bundle(path)
    path.write_bytes(packed)
    assert Bundle(path).manifest["entries"][0]["name"] == "scaled"
    np.testing.assert_array_equal(scaled(Bundle(str(path)), x=x).outputs["y"], 2 * x)


def test_bad_bundles_and_entries_are_refused(packed, bundle):
    for data in (b"", b"not a zip", packed[: len(packed) // 2]):
        with pytest.raises(iron.BundleError):
            Bundle(data)
    with pytest.raises(iron.ArgumentError, match="linear"):
        bundle.launch("linear", {})


def test_a_batch_keeps_its_order_and_its_temporaries(bundle, x):
    count = iron.asarray([0], iron.i32)
    batch, y = Batch(count._device), x
    for _ in range(5):
        call = BoundCall(bundle, "scaled", arguments(x=y, count=count))
        batch.add(call)
        y = call.made["y"]
    assert count.numpy()[0] == 0
    assert batch.run() > 0
    batch.run()
    assert count.numpy()[0] == 10
    np.testing.assert_array_equal(y.numpy(), 32 * x)


def test_measure_runs_the_launches_that_it_counts(bundle, x, monkeypatch):
    seconds = iter([0.012, 0.09, 0.04, 0.06])

    def seconds_of(batch):
        batch.run()
        return next(seconds)

    monkeypatch.setattr("iron._runtime.timing.seconds_of", seconds_of)
    count, y = iron.asarray([0], iron.i32), iron.asarray(np.zeros_like(x))
    timing = measure(bundle, "scaled", arguments(x=x, y=y, count=count), warm_up=0, submissions=3)
    # Four launches fit in 50 ms, and the median submission took 60.
    assert (timing.launches, timing.seconds) == (4, pytest.approx(0.015))
    assert timing.spread == pytest.approx((0.075 - 0.05) / 0.06)
    assert timing.variant.index == 0
    # One launch compiles, and one sizes the batch.
    assert count.numpy()[0] == 2 + 3 * timing.launches
    np.testing.assert_array_equal(y.numpy(), 2 * x)


def test_threads_share_a_device(bundle, x):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: scaled(bundle, x=x, scale=n).outputs["y"], range(32)))
    np.testing.assert_array_equal(results, [n * x for n in range(32)])
