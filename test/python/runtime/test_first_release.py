"""A bundle and a tuning file of Iron 0.1, which every later version must read. Never remake them.

The bundle is SOURCE, built for lavapipe and the floor with that tuning file and `--pack-modules`.
"""

import runpy
import zipfile

import gguf
import numpy as np
import pytest

import iron
import processes
from iron._compiler import family_of
from iron._runtime.device import current_device
from iron._runtime.launch import Bundle, last_variant
from iron._tools.tuner.file import read_tables
from manifest_schema import violations

BUNDLE = processes.DATA / "first_release.vkpack"
TUNING = processes.DATA / "first_release.tuning.json"

SOURCE = """
import iron
import processes

M, N, K, S = iron.dims("M N K S")
W = iron.dtype_var("W", iron.f32, formats=True)

@iron.kernel
def partial(x: iron.In[iron.f32, M, K], w: iron.In[W, N, K], y: iron.Out[iron.f32, S, M, N],
            B: iron.Tune[16, 8, 32]):
    i, j, s = iron.grid(iron.cdiv(M, B), iron.cdiv(N, 8), S)
    acc = iron.zeros((B, 8))
    for k in range(s * 32, K, S * 32):
        acc += iron.load(x, (i * B, k), (B, 32)) @ iron.load(w, (j * 8, k), (8, 32)).T
    iron.store(y[s], (i * B, j * 8), acc)

@iron.kernel(threads=64)
def add_up(parts: iron.In[iron.f32, 2, M, N], y: iron.Out[iron.f32, M, N]):
    m, n = iron.thread_grid(M, N)
    y[m, n] = parts[0, m, n] + parts[1, m, n]

@iron.op
def product(x: iron.In[iron.f32, M, K], w: iron.In[W, N, K], y: iron.Out[iron.f32, M, N]):
    parts = iron.scratch((2, M, N), iron.f32)
    partial(x, w, parts)
    add_up(parts, y)

iron.export(product, W="q4_0", precision=["exact", "fast"])
"""

COLUMNS, DEPTH = 12, 96


@pytest.fixture
def lavapipe():
    if family_of(current_device().info.target_json)[0] != "lavapipe":
        pytest.skip("the tables and the fast variants are lavapipe's")


def weights(rng, format="q4_0"):
    """GGUF's bytes, and their values."""
    kind = gguf.GGMLQuantizationType[format.upper()]
    blocks = gguf.quants.quantize(rng.standard_normal((COLUMNS, DEPTH), np.float32), kind)
    return blocks, gguf.quants.dequantize(blocks, kind).astype(np.float64)


def multiply(rng, rows, precision):
    """Repacks and multiplies with the bundle alone. Returns the largest error, and the variant."""
    bundle = Bundle(BUNDLE, [iron.quant.get_format("q4_0")])
    (blocks, values), x = weights(rng), rng.standard_normal((rows, DEPTH), np.float32)
    w = iron.quant.quantize(np.zeros_like(values, np.float32), "q4_0")
    bundle.launch("repack.q4_0", {"blocks": blocks, "w": w})
    launch = bundle.launch("product", {"x": x, "w": w, "precision": precision})
    return np.abs(launch.outputs["y"].numpy() - x @ values.T).max(), launch.variant


def test_the_bundle_is_packed_and_follows_the_schema():
    with zipfile.ZipFile(BUNDLE) as archive:
        assert archive.namelist() == ["manifest.json", "packs/0.bin"]
    assert violations(Bundle(BUNDLE).manifest) == []


@pytest.mark.parametrize(("profile", "rows"), [(None, 5), (None, 37), ("floor", 19)])
def test_an_op_with_scratch_reads_what_the_bundle_repacked(profile, rows, open_device, rng):
    with open_device(profile=profile):
        error, _ = multiply(rng, rows, "exact")
    assert error < 1e-4


def test_a_fast_call_gets_f16_fragments(lavapipe, rng):
    error, variant = multiply(rng, 37, "fast")
    assert variant.tier == "coopmat"
    assert 1e-4 < error < 5e-2


@pytest.mark.parametrize(
    ("format", "rows", "tile"),
    [("q4_0", 10, 8), ("q4_0", 11, 16), ("q5_0", 10, 8), ("q8_0", 3, 32)],
)
def test_the_nearest_formats_table_steers_by_three_dimensions(
    format, rows, tile, lavapipe, tmp_path, monkeypatch, rng
):
    monkeypatch.setenv("IRON_TUNING", str(TUNING))
    (source := tmp_path / "k.py").write_text(SOURCE)
    (blocks, values), x = weights(rng, format), rng.standard_normal((rows, DEPTH), np.float32)
    w, parts = iron.quant.from_gguf(blocks, format, values.shape), np.zeros((2, rows, COLUMNS), "f")
    runpy.run_path(str(source))["partial"](x, w, parts)
    assert last_variant().tuning == {"B": tile}
    np.testing.assert_allclose(parts.sum(axis=0), x @ values.T, atol=1e-4)


def test_timings_and_their_tolerance_are_there_for_a_later_run():
    table = read_tables(TUNING)[0]
    [row] = table.measured
    assert (row.shape["M"], row.tolerance) == (10, 0.08)
    assert row.seconds == {table.variants[0].config: pytest.approx(41.5e-6)}
