"""The format as others meet it: old bundles, other tools' archives, and the schema."""

import json
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import iron
import processes
from bundles import pack, unpack
from iron._runtime.launch import Bundle
from manifest_schema import violations
from programs import tool

# Built for `floor` by Iron 0.1, and never to be rebuilt: every later runtime must run it. Its
# entry is scale(x: T[M, K], y: f32[M, K], by: f32, mode: "keep" or "negate"), with T f32 or f16.
VERSION_1 = processes.DATA / "format_v1.vkpack"


def assert_scales(bundle, rng):
    for dtype in (np.float32, np.float16):
        x = rng.standard_normal((70, 9)).astype(dtype).T
        y = bundle.launch("scale", {"x": x, "by": 4.0, "mode": "negate"}).outputs["y"]
        np.testing.assert_array_equal(y, x.astype(np.float32) * -4)


@pytest.mark.parametrize("profile", [None, "floor"])
def test_a_bundle_of_version_1_runs(profile, open_device, rng):
    with open_device(profile=profile):
        assert_scales(Bundle(VERSION_1), rng)


def test_a_folder_edited_on_windows_and_zipped_again_runs(tmp_path, rng):
    folder = tmp_path / "mes noyaux é"
    shutil.unpack_archive(VERSION_1, folder, "zip")
    manifest = folder / "manifest.json"
    text = json.dumps(json.loads(manifest.read_bytes()), indent="\t")
    manifest.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert_scales(Bundle(Path(shutil.make_archive(folder, "zip", tmp_path, folder.name))), rng)


@pytest.mark.parametrize(
    ("field", "edit", "message"),
    [
        ("bindings", lambda names: names[:1], "has a tensor at binding 1"),
        ("bindings", lambda names: names[::-1], "where the manifest binds the input x"),
        ("arguments", lambda words: words[1:], "bytes of push constants"),
        ("workgroup_size", lambda size: [size[0] // 2, 1, 1], "has workgroups of"),
    ],
)
def test_a_manifest_that_no_longer_fits_its_modules_is_refused(field, edit, message, tmp_path, rng):
    contents = unpack(VERSION_1.read_bytes())
    for variant in contents.manifest["entries"][0]["variants"]:
        variant[field] = edit(variant[field])
    with zipfile.ZipFile(tmp_path / "k.vkpack", "w") as archive:
        for name, data in {
            "manifest.json": json.dumps(contents.manifest),
            **contents.modules,
        }.items():
            archive.writestr(name, data)
    with pytest.raises(iron.Error, match=f"does not match its module.*{message}"):
        assert_scales(Bundle(tmp_path / "k.vkpack"), rng)


def test_iron_run_takes_big_endian_and_fortran_order(tmp_path, rng):
    x = rng.standard_normal((5, 3)).astype(np.float32)
    np.save(tmp_path / "entrée x.npy", np.asfortranarray(x.astype(">f4")))
    arguments = ["scale", "x=entrée x.npy", "y=sortie é.npy", "by=2"]
    result = processes.run(tool("iron-run"), VERSION_1, *arguments, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    np.testing.assert_array_equal(np.load(tmp_path / "sortie é.npy"), x * 2)


def test_a_zip64_archive_runs(tmp_path, rng, monkeypatch):
    shutil.unpack_archive(VERSION_1, tmp_path / "k", "zip")
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1)
    path = Path(shutil.make_archive(tmp_path / "k", "zip", tmp_path / "k"))
    assert b"PK\6\6" in path.read_bytes()
    assert_scales(Bundle(path), rng)


def test_too_many_files_are_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "k.vkpack", "w") as archive:
        for number in range(65536):
            archive.mkdir(str(number))
    with pytest.raises(iron.BundleError, match="65536 files are past the limit of 65534"):
        Bundle(tmp_path / "k.vkpack")


def test_an_altered_module_is_refused_on_opening_or_else_before_its_use(tmp_path, rng):
    contents = unpack(VERSION_1.read_bytes())
    contents.manifest["checksums"] = dict.fromkeys(contents.modules, 0)
    path = tmp_path / "k.vkpack"
    path.write_bytes(pack(contents))
    sealed = Bundle(path)  # That it opens shows that the runtime agrees with pack's seal.
    with pytest.raises(iron.Error, match="was altered"):
        assert_scales(sealed, rng)
    with zipfile.ZipFile(path, "a") as archive:
        archive.comment = b""
    with pytest.raises(iron.Error, match="was altered"):
        Bundle(path)


def test_a_damaged_module_of_version_1_is_refused_on_opening(tmp_path):
    data = bytearray(VERSION_1.read_bytes())
    with zipfile.ZipFile(VERSION_1) as archive:
        module = next(file for file in archive.infolist() if file.filename.endswith(".spv"))
    data[module.header_offset + 500] ^= 1
    (tmp_path / "k.vkpack").write_bytes(data)
    with pytest.raises(iron.Error, match=f"is damaged at {module.filename}"):
        Bundle(tmp_path / "k.vkpack")


@pytest.mark.parametrize(
    "example", sorted((processes.ROOT / "examples").glob("*.py")), ids=lambda path: path.stem
)
def test_the_examples_follow_the_schema(example, tmp_path):
    output = tmp_path / "k.vkpack"
    targets = ["--target", "floor", "--target", "nvidia"]
    result = processes.run(sys.executable, "-m", "iron", "build", example, "-o", output, *targets)
    assert result.returncode == 0, result.stderr
    assert violations(Bundle(output).manifest) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"role":"in"', '"role":"up"'),
        ('"grid"', '"grit"'),
        ('"format_version":1', '"format_version":true'),
        ('"workgroup_size":[', '"workgroup_size":[1,'),
        ('"rules":[', '"rules":7,"checks":['),
    ],
)
def test_the_schema_refuses_what_the_runtime_does(old, new, tmp_path):
    contents = unpack(VERSION_1.read_bytes())
    assert violations(contents.manifest) == []
    text = json.dumps(contents.manifest, separators=(",", ":"))
    contents.manifest = json.loads(text.replace(old, new, 1))
    assert violations(contents.manifest)
    (tmp_path / "k.vkpack").write_bytes(pack(contents))
    with pytest.raises(iron.Error, match=r"manifest\.json"):
        Bundle(tmp_path / "k.vkpack")
