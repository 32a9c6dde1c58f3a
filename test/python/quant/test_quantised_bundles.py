"""Bundles with quantised formats: what they hold, and their use from C and `iron-run`."""

import json
import zipfile

import gguf
import numpy as np
import pytest

import iron
import processes
from iron._runtime.launch import Bundle
from iron._tools.cli import main
from iron._tools.inspect.reports import open_archive
from programs import build_source, link_main, tool

ROWS, LENGTH = 21, 96

LINEAR = """
import iron

iron.export(
    iron.ops.linear, T=iron.f16, out_dtype=iron.f32, activation=None, bias=False, W="Q4_0", SPLITS=1
)
"""

SUMS = """
import iron

N, K = iron.dims("N K")
W = iron.dtype_var("W", iron.f32, formats=True)

@iron.kernel
def sums(x: iron.In[iron.f32, K], w: iron.In[W, N, K], y: iron.Out[iron.f32, N]):
    row, total = iron.grid(N), iron.zeros(128)
    for k in range(0, K, 128):
        total += iron.load(x, k, 128) * iron.load(w[row], k, 128)
    y[row] = total.sum()

iron.export(sums, W=[iron.f32, "q4_0", iron.quant.get_format("q8_0")])
"""

PROGRAM = r"""
#include <stdio.h>
#include "k.h"
#define CHECK(call) if ((call) != IRON_OK) return puts(iron_last_error()), 1
enum { ROWS = 21, LENGTH = 96, AT_ONCE = 8, FILE_ROW = LENGTH / 32 * 18 };

int main(void) {
  unsigned char data[AT_ONCE * FILE_ROW];
  float results[ROWS];
  int64_t first, whole[2] = {ROWS, LENGTH};
  uint64_t bytes;
  iron_device *device;
  iron_bundle *bundle;
  k_tensor x = {NULL, "f16", 1, &whole[1], NULL, 0}, y = {NULL, "f32", 1, whole, NULL, 0};
  k_tensor w = {NULL, "Q4_0", 2, whole, NULL, 0};
  iron_buffer *staging;
  FILE *file = fopen("inputs.bin", "rb");
  CHECK(iron_device_open(NULL, &device));
  CHECK(iron_bundle_load_file("k.vkpack", &bundle));
  CHECK(iron_tensor_bytes(bundle, "Q4_0", 2, whole, &bytes));
  CHECK(iron_buffer_create(device, bytes, &w.buffer));
  CHECK(iron_buffer_create(device, sizeof data, &staging));
  CHECK(iron_buffer_create(device, 2 * LENGTH, &x.buffer));
  CHECK(iron_buffer_create(device, sizeof results, &y.buffer));
  CHECK(iron_buffer_upload(x.buffer, 0, data, fread(data, 1, 2 * LENGTH, file)));

  for (first = 0; first < ROWS; first += AT_ONCE) {
    int64_t count = (int64_t)fread(data, FILE_ROW, AT_ONCE, file);
    int64_t from[2] = {count, FILE_ROW}, to[2] = {count, LENGTH};
    k_tensor blocks = {staging, NULL, 2, from, NULL, 0};
    k_tensor rows = {w.buffer, NULL, 2, to, NULL, first * bytes / ROWS};
    CHECK(iron_buffer_upload(staging, 0, data, sizeof data));
    CHECK(k_launch_repack_q4_0(device, bundle, &blocks, &rows));
  }
  CHECK(k_launch_linear(device, bundle, &x, &w, NULL, &y, NULL));
  CHECK(iron_buffer_download(y.buffer, 0, results, sizeof results));
  for (first = 0; first < ROWS; ++first)
    printf("%.9g\n", results[first]);
  return fclose(file);
}
"""


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    targets = (f"--target={name}" for name in ("nvidia", "lavapipe", "floor"))
    return build_source(tmp_path_factory.mktemp("packed"), SUMS, *targets, "--pack-modules")


@pytest.fixture
def weights(rng):
    """GGUF's bytes, and their values."""
    kind = gguf.GGMLQuantizationType.Q4_0
    blocks = gguf.quants.quantize(rng.standard_normal((ROWS, LENGTH), np.float32), kind)
    return blocks, gguf.quants.dequantize(blocks, kind).astype(np.float64)


def test_c_fills_a_tensor_by_ranges_of_rows_and_calls_linear(tmp_path, weights, rng):
    build_source(tmp_path, LINEAR, "--target=floor", "--header", tmp_path / "k.h")
    (blocks, values), x = weights, rng.standard_normal(LENGTH).astype(np.float16)
    (tmp_path / "inputs.bin").write_bytes(x.tobytes() + blocks.tobytes())
    (tmp_path / "main.c").write_text(PROGRAM)
    result = processes.run(link_main(tmp_path), cwd=tmp_path)
    assert result.returncode == 0, result.stdout
    np.testing.assert_allclose(np.array(result.stdout.split(), float), values @ x, atol=2e-2)


def test_a_bundle_has_the_listed_formats_and_their_repacking(packed):
    manifest = Bundle(packed).manifest
    assert [(each["name"], each["block"]) for each in manifest["formats"]] == [
        ("q4_0", 32),
        ("q8_0", 32),
    ]
    assert [each["name"] for each in manifest["entries"]] == ["sums", "repack.q4_0", "repack.q8_0"]


def test_quantised_instances_leave_rare_calls_to_the_floor(packed):
    def kinds(dtype):
        return [
            (v["target"], v["tier"], "aligned" if v["rules"] else "any" if v["bindings"] else "far")
            for v in Bundle(packed).manifest["entries"][0]["variants"]
            if v["constants"]["W"] == dtype
        ]

    dense, quantised = kinds("f32"), kinds("q4_0")
    assert {("nvidia", "subgroup", "any"), ("nvidia", "subgroup", "far")} <= {*dense}
    assert {("nvidia", "subgroup", "aligned"), ("lavapipe", "subgroup", "aligned")} <= {*quantised}
    assert [kind for kind in quantised if kind[2] != "aligned"] == [
        ("floor", "plain", "any"),
        ("lavapipe", "plain", "far"),
    ]


def test_packs_are_small_and_are_checked(packed, tmp_path):
    archive = open_archive(packed)
    variants = [v for entry in archive.entries.values() for v in entry["variants"]]
    modules = {variant["module"]: archive.module(variant) for variant in variants}
    assert packed.stat().st_size < sum(map(len, modules.values())) / 10

    def zipped_again(edit):
        with zipfile.ZipFile(packed) as old, zipfile.ZipFile(tmp_path / "again.zip", "w") as new:
            assert old.namelist() == ["manifest.json", "packs/0.bin"]
            new.writestr("manifest.json", old.read("manifest.json"))
            new.writestr("packs/0.bin", edit(old.read("packs/0.bin")))
        return Bundle(tmp_path / "again.zip")

    # Without the seal, the runtime checks each module against its checksum.
    assert zipped_again(bytes).manifest == Bundle(packed).manifest
    with pytest.raises(iron.BundleError, match="lacks packs/0/"):
        zipped_again(lambda data: b"x" + data[1:])
    with pytest.raises(iron.BundleError, match="does not have the manifest's checksum"):
        zipped_again(lambda data: data.replace(b"\x83\x84\x8c\x39\x80", b"\x83\x84\x8c\x39\x81"))


def test_inspect_reads_formats_and_packs(packed, capsys):
    flags = "--target=nvidia", "--shape=W=Q8_0", "--spirv"
    assert main(["inspect", str(packed), "-k", "sums", *flags, "--json"]) == 0
    (bundle,) = json.loads(capsys.readouterr().out)["bundles"]
    (kernel,) = bundle["entries"][0]["choice"]["kernels"]
    assert kernel["variant"]["constants"] == {"W": "q8_0"}
    assert "OpEntryPoint" in kernel["spirv"]
    assert main(["inspect", str(packed), "-k", "repack.q4_0", "--target=floor", "-v"]) == 0
    text = capsys.readouterr().out
    assert "words in a row of K" in text
    assert "chose plain" in text


def test_iron_run_repacks_and_then_reads(packed, tmp_path, weights, rng):
    def run(call):
        return processes.run(tool("iron-run"), packed, *call.split(), "--repeat=0", cwd=tmp_path)

    (blocks, values), x = weights, rng.standard_normal(LENGTH, np.float32)
    np.save(tmp_path / "blocks.npy", blocks)
    np.save(tmp_path / "x.npy", x)
    assert run("repack.q4_0 blocks=blocks.npy w=w.npy:q4_0:21x96").returncode == 0
    assert run("sums x=x.npy w=w.npy:Q4_0:21x96 y=y.npy").returncode == 0
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), values @ x, atol=1e-4)
    for call, message in [
        ("repack.q4_0 blocks=blocks.npy w=v.npy", "give its shape, as in v.npy:q4_0:"),
        ("sums x=x.npy w=w.npy:q4_0 y=y.npy", "expected FILE.npy:FORMAT:SHAPE"),
        ("sums x=x.npy w=w.npy:q8_0:21x96 y=y.npy", "must hold u32 [21, 28]"),
        ("sums x=x.npy w=w.npy:q5_0:21x96 y=y.npy", "the bundle's formats are q4_0, q8_0"),
    ]:
        result = run(call)
        assert (result.returncode, message in result.stderr) == (2, True), result.stderr


def test_an_export_names_formats_that_exist_and_differ(tmp_path, capsys):
    with pytest.raises(iron.CompileError, match="q4_0"):
        iron.export(iron.ops.linear, W="q40")
    twin = (
        'f = iron.quant.get_format("q4_0"); f = iron.quant.Format(f.name, 32, f.planes, f.decode)'
    )
    (tmp_path / "k.py").write_text(f'{SUMS}\n{twin}\niron.export(sums, name="other", W=f)')
    assert main(["build", str(tmp_path / "k.py"), "-o", str(tmp_path / "k.vkpack")]) != 0
    assert "two different formats are named q4_0" in capsys.readouterr().err
