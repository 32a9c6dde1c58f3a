"""Which of several tuning files a call gets, and what is said of a named one that serves none."""

import itertools
import json
import os
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import iron
import iron.ops
import processes
from iron._jit.kernel import Kernel
from iron._jit.tuning import Tunings
from iron._tools.cli import main
from iron._tools.inspect.reports import Profile, kernel_report
from iron._tools.tuner.file import read_tables
from iron._tools.tuner.lookup import serving_tables

STORED = json.loads((processes.DATA / "format_1" / "library.tuning.json").read_text())["tables"]
"""A table for each kernel that had one in the release of format 1."""

SOURCE = """\
import iron

N = iron.dim("N")
T = iron.dtype_var("T", iron.f32, iron.i32)

@iron.kernel
def tile_size(x: iron.In[T, N], y: iron.Out[iron.i32, 1], B: iron.Tune[1, 2, 3]):
    y[0] = B

@iron.op
def way(x: iron.In[T, N], y: iron.Out[iron.i32, 1], WAY: iron.Tune[1, 2, 3]):
    tile_size(x, y)
"""


def table(kernel, tuning, box, **fields):
    variants = [{"tuning": tuning, "shapes": [box]}]
    usual = dict(family="nvidia", tier="coopmat2", constants={"T": "f32"}, variants=variants)
    return {"kernel": kernel} | usual | fields


def write(path, *tables):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(json.dumps({"tuning_version": 1, "tables": tables}))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    Path("k.py").write_text(SOURCE)


@pytest.mark.parametrize(
    ("kernel", "tune", "file"),
    [("tile_size", "B", "k.py"), ("tile_size", "B", "k.vkpack"), ("way", "WAY", "k.vkpack")],
)
def test_a_named_file_lies_over_the_one_beside_the_source(kernel, tune, file, capsys, monkeypatch):
    write("k.tuning.json", table(kernel, {tune: 2}, {"N": [None, 100]}))
    write("t.json", table(kernel, {tune: 3}, {"N": [8, 16]}))
    monkeypatch.setenv("IRON_TUNING", "t.json")
    assert main(["build", "k.py", "-o", "k.vkpack", "--target=nvidia"]) == 0

    def chosen(shape):
        assert main(["inspect", file, "-k", kernel, "--target=nvidia", "--json", shape]) == 0
        report = json.loads(capsys.readouterr().out)
        if file == "k.vkpack":
            [entry] = report["bundles"][0]["entries"]
            return entry["variants"][entry["choice"]["variant"]]["tuning"][tune]
        return report["kernels"][0]["kernels"][0]["variant"]["tuning"][tune]

    shapes = "N=8,T=f32", "N=32,T=f32", "N=200,T=f32", "N=8,T=i32"
    assert [chosen(f"--shape={shape}") for shape in shapes] == [3, 2, 1, 2]


def config_of_linear(format, shape, named=None, target="nvidia"):
    op = iron.export(iron.ops.linear, T=iron.f16, W=format, out_dtype=iron.f16, bias=False)
    constants = next(op._definition.signature.settings())
    tables = serving_tables(op._definition, constants, target, Tunings(named))
    return next(filter(None, (table.config_for(shape) for table in tables)), None)


def own_linear_table(splits, shapes, **fields):
    """As `iron tune` writes one for q4_0: its box is open."""
    stored = next(each for each in STORED if each["kernel"] == "iron.ops.linear")
    variant = {"tuning": {"SPLITS": splits}, "any_alignment": True, "shapes": [{}]}
    measured = [{"shape": shape, "us": {"0": 1}} for shape in shapes]
    return stored | {"variants": [variant], "measured": measured} | fields


def test_a_table_covers_its_timed_shapes_and_the_narrow_gaps_between_them():
    grid = [dict(M=m, N=n, K=512) for m, n in itertools.product((1, 16, 64, 512), (256, 1024))]
    probes = [dict(M=m, N=n, K=512) for m in (1, 2, 16, 40, 65, 512) for n in (255, 300, 1025)]
    write("iron/library.tuning.json", own_linear_table(2, grid))
    write("t.json", own_linear_table(4, [dict(M=40, N=300, K=512)]))
    [home], [named] = read_tables(Path("iron/library.tuning.json")), read_tables(Path("t.json"))
    for shape in probes:
        own = {1: home, 16: home, 40: named, 512: home}.get(shape["M"])
        expected = own.variants[0].config if own and shape["N"] == 300 else None
        assert config_of_linear("q4_0", shape, "t.json") == expected, shape


@pytest.mark.parametrize(
    ("format", "fields", "serves"),
    [("q4_0", {}, True), ("q8_0", {}, False), ("q4_0", {"family": "apple"}, False)],
)
def test_other_formats_and_families_keep_the_models_choice(format, fields, serves):
    shape = dict(M=16, N=256, K=512)
    write("iron/library.tuning.json", own_linear_table(2, [shape], **fields))
    assert (config_of_linear(format, shape) is not None) == serves


def test_a_device_of_a_lower_tier_gets_its_own_table_where_it_was_timed(open_device):
    timed, other = dict(M=16, N=256, K=512), dict(M=512, N=256, K=512)
    facts = json.loads(open_device().info.target_json)
    target = json.dumps(facts | {"vendor_id": 0x10DE, "withheld_tiers": {"coopmat2": "a test"}})
    write("iron/library.tuning.json", own_linear_table(2, [timed], tier="coopmat"))
    assert config_of_linear("q4_0", timed, target=target).any_alignment
    assert config_of_linear("q4_0", other, target=target) is None


def test_a_table_from_when_embedding_was_a_kernel_still_serves(tmp_path, monkeypatch):
    stored = table("iron.ops.embedding", {"BK": 512}, {}, constants={"I": "i32", "W": "f16"})
    write(tmp_path / "old.json", stored)
    monkeypatch.setenv("IRON_TUNING", str(tmp_path / "old.json"))
    case = {"M": 8, "N": 64, "K": 512}
    [step] = kernel_report(iron.ops.embedding, case, Profile("nvidia", None), [], False)["kernels"]
    assert step["variant"]["tuning"] == {"BK": 512}


def test_the_library_has_every_kernel_and_value_that_an_old_tuning_names():
    modules = [module for name, module in sys.modules.items() if name.startswith("iron.ops")]
    kernels = [each for module in modules for each in vars(module).values()]
    tunes = {k._definition.tuned_as: k._definition.tunes for k in kernels if isinstance(k, Kernel)}
    assert len(STORED) == 14
    for stored in STORED:
        listed = tunes[stored["kernel"].removeprefix("iron.ops.")]
        for variant in stored["variants"]:
            assert variant["tuning"].keys() == listed.keys()
            assert all(value in listed[name] for name, value in variant["tuning"].items())


@pytest.mark.parametrize(
    ("fields", "target", "told"),
    [
        ({"kernel": "tile_sise"}, "nvidia", "for tile_sise, did you mean tile_size?"),
        ({"kernel": "linear_rows"}, "nvidia", "did you mean iron.ops.linear_rows?"),
        ({"kernel": "iron.ops.linear"}, "nvidia", "but this build has tile_size, way"),
        ({"family": "nvidea"}, "nvidia", "for nvidea, did you mean nvidia?"),
        ({}, "floor", "has tables for nvidia, and no target is of that family"),
        ({"constants": {"T": "f16"}}, "nvidia", "it has tile_size(T=f16)"),
    ],
)
def test_a_build_warns_of_a_named_file_that_serves_nothing(fields, target, told, capsys):
    write("t.json", table("tile_size", {"B": 2}, {}) | fields)
    assert main(["build", "k.py", "-o", os.devnull, "--tuning=t.json", "--target", target]) == 0
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("warning: the tuning file t.json ") and told in line


def test_a_call_warns_of_a_slip_and_refuses_a_missing_file(monkeypatch):
    write("tuned.json", table("way", {"WAY": 2}, {}), table("tile_sise", {"B": 2}, {}))
    kernel, x = runpy.run_path("k.py")["tile_size"], np.ones(4, np.float32)
    monkeypatch.setenv("IRON_TUNING", "tunde.json")
    with pytest.raises(iron.ArgumentError, match="tunde.json; did you mean tuned.json"):
        kernel(x)
    monkeypatch.setenv("IRON_TUNING", "tuned.json")
    with pytest.warns(UserWarning, match="tuned.json .* did you mean tile_size"):
        assert kernel(x).tolist() == [1]


def test_a_call_warns_of_a_named_file_with_no_tables(monkeypatch):
    write("tuned.json")
    monkeypatch.setenv("IRON_TUNING", "tuned.json")
    with pytest.warns(UserWarning, match="tuned.json has no tables"):
        runpy.run_path("k.py")["tile_size"](np.ones(4, np.float32))
