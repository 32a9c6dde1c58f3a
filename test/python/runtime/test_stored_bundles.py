"""Bundles and a tuning file that earlier versions made of data/products.py. Never remake them.

Each folder has what one version wrote, and `choices.json`, which is what `choices` gave on that
version's runtime. format_1 is from the last release that wrote that format. The bundles are built
for TARGETS with TUNING, whose lavapipe tables come from that release's `iron tune`. The other
vendors' tables are edited copies of those.
"""

import itertools
import json
import sys
import zipfile

import gguf
import numpy as np
import pytest

import iron
import processes
from iron import _ironrt
from iron._runtime.launch import Bundle
from iron.quant._upload import empty_weights
from manifest_schema import violations

TUNING = processes.DATA / "format_1" / "products.tuning.json"
TARGETS = ["nvidia", "amd-rdna3", "lavapipe", "floor"]
STORED = [f"format_{number}/{kind}.vkpack" for number in (1, 2) for kind in ("plain", "packed")]
ROWS = [16, 17, 64, 65, 300]


def selections(bundle):
    """What each call gets on the targets, and on a device that is none of them."""
    imagine = _ironrt.Tensor.imagine
    for profile, rows in itertools.product([*TARGETS, "mali"], ROWS):
        whole, ragged = imagine("f32", [rows, 64]), imagine("f32", [rows, 33])
        factors = {"x": imagine("f16", [rows, 64]), "w": imagine("q8_0", [64, 64])}
        for name, arguments in {
            "add": {"x": whole, "y": whole},
            "add ragged": {"x": ragged, "y": ragged},
            "add negated": {"x": whole, "other": whole, "y": whole, "negate": True},
            "tripled": {**factors, "y": whole},
        }.items():
            call = _ironrt.Call(bundle.handle, name.split()[0], arguments)
            yield f"{profile} {name} M={rows}", call.select_for_profile(profile.encode(), "")


def choices(bundle):
    return {
        call: " ".join([str(chosen.index), *(f"{name}:{i}" for name, i, _ in chosen.steps())])
        for call, chosen in selections(bundle)
    }


def settings(bundle, keeps):
    """The variants of each call and its steps that it `keeps`, in terms that any build has."""
    variants = {entry["name"]: entry["variants"] for entry in bundle.manifest["entries"]}
    found = set()
    for call, chosen in selections(bundle):
        own = variants[call.split()[1]][chosen.index]
        for each in filter(keeps, [own, *(variants[name][i] for name, i, _ in chosen.steps())]):
            found.add((call, *(str(each.get(key)) for key in ("tuning", "tier", "workgroup_size"))))
    return found


def assert_computes(bundle, rows, rng):
    """Its numbers are whole and small, so results are exact on any tier and in any order."""
    x, w = (rng.integers(-4, 5, (count, 64)).astype(np.float32) for count in (rows, 40))
    for other, negate in itertools.product([None, x * x], [False, True]):
        y = bundle.launch("add", {"x": x, "other": other, "negate": negate}).outputs["y"]
        total = x if other is None else x + other
        np.testing.assert_array_equal(y, -total if negate else total)

    w[:, ::32] = 127  # Each block's scale is then 1.
    weights = empty_weights(w.shape, iron.quant.get_format("q8_0"))
    blocks = gguf.quants.quantize(w, gguf.GGMLQuantizationType.Q8_0)
    bundle.launch("repack.q8_0", {"blocks": blocks, "w": weights})
    y = bundle.launch("tripled", {"x": x.astype(np.float16), "w": weights}).outputs["y"]
    np.testing.assert_array_equal(y.numpy(), 3 * x @ w.T)


@pytest.fixture(scope="module", params=STORED)
def path(request):
    return processes.DATA / request.param


def test_it_is_what_its_name_says(path):
    manifest = Bundle(path).manifest
    assert path.parent.name == f"format_{manifest['format_version']}"
    assert violations(manifest) == []
    with zipfile.ZipFile(path) as archive:
        assert ("packs/0.bin" in archive.namelist()) == (path.stem == "packed")


def test_calls_get_the_variants_that_they_got(path):
    assert choices(Bundle(path)) == json.loads(path.with_name("choices.json").read_bytes())


@pytest.mark.parametrize(("profile", "rows"), [(None, 5), (None, 70), ("floor", 19)])
def test_results_are_exact(path, profile, rows, open_device, rng):
    with open_device(profile=profile):
        assert_computes(Bundle(path), rows, rng)


def test_the_tuning_file_steers_a_new_build_as_it_steered_the_stored_one(tmp_path, rng):
    output = tmp_path / "k.vkpack"
    flags = ["-o", output, "--tuning", TUNING, *(f"--target={target}" for target in TARGETS)]
    result = processes.run(
        sys.executable, "-m", "iron", "build", processes.DATA / "products.py", *flags
    )
    assert result.returncode == 0, result.stderr
    assert "warning" not in result.stderr
    tuned = settings(Bundle(output), lambda each: "vendor_id" in each.get("requirements", {}))
    assert {call.split()[0] for call, *_ in tuned} == set(TARGETS) - {"floor"}
    assert tuned <= settings(Bundle(processes.DATA / STORED[0]), lambda each: True)
    negating = {call for call, tuning, *_ in tuned if "NEGATING" in tuning}
    assert {"nvidia tripled M=16", "amd-rdna3 tripled M=65"} <= negating
    assert "amd-rdna3 tripled M=64" not in negating
    assert_computes(Bundle(output), 5, rng)
