"""A call compiles only what it takes, and takes what it would from the whole bundle."""

import json
import re
import runpy

import numpy as np
import pytest

import iron
import processes
from iron._runtime.device import current_device
from iron._runtime.launch import Bundle, last_variant
from iron._tools.cli import main
from linking import Compiles
from programs import build_source, checkout_tool

N, M = iron.dims("N M")

SOURCE = """\
import iron

N = iron.dim("N")

@iron.kernel
def total(x: iron.In[iron.f32, N], bias: iron.In[iron.f32, 1] | None, y: iron.Out[iron.f32, 1],
          B: iron.Tune[64, 32, 16, 8]):
    acc = iron.zeros(B)
    for start in range(0, N, B):
        acc += iron.load(x, start, B)
    y[0] = acc.sum() if bias is None else acc.sum() + bias[0]

@iron.op
def outer(x: iron.In[iron.f32, N], bias: iron.In[iron.f32, 1] | None, y: iron.Out[iron.f32, 1],
          z: iron.Const[1], a: iron.Const[2], WAY: iron.Tune[1, 2]):
    total(x, bias, y)
"""


def write_tables(path, family, *tables):
    listed = [
        {"kernel": kernel, "family": family, "tier": "coopmat2", "constants": constants}
        | {"variants": [{"tuning": tuning, "shapes": [{"N": ends}]} for tuning, ends in variants]}
        for kernel, constants, variants in tables
    ]
    path.write_text(json.dumps({"tuning_version": 2, "tables": listed}))


@pytest.fixture
def tuned(tmp_path, monkeypatch, family):
    monkeypatch.setenv("IRON_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "k.py").write_text(SOURCE)
    write_tables(
        tmp_path / "k.tuning.json",
        family,
        ("total", {"bias": False}, [({"B": 32}, [100, 199]), ({"B": 16}, [200, 299])]),
        ("total", {"bias": True}, [({"B": 8}, [100, 199])]),
        ("outer", {}, [({"WAY": 2}, [200, None])]),
    )
    return runpy.run_path(str(tmp_path / "k.py"))


@pytest.fixture
def family():
    return iron._compiler.family_of(current_device().info.target_json)[0]


@pytest.mark.parametrize("to_device", [np.asarray, iron.asarray])
def test_a_call_compiles_a_variant_when_it_first_takes_it(tuned, monkeypatch, to_device):
    compiles, seen = Compiles(monkeypatch), []
    for size in 8, 12, 100, 104, 200, 8:
        assert np.asarray(tuned["total"](to_device(np.ones(size, np.float32)))) == size
        seen.append((last_variant().tuning["B"], compiles.count))
    assert seen == [(64, 1), (64, 1), (32, 2), (32, 2), (16, 3), (64, 3)]


@pytest.mark.parametrize(("entry", "tune"), [("total", "B"), ("outer", "WAY")])
def test_calls_and_a_build_choose_alike(tuned, tmp_path, entry, tune):
    bundle = Bundle(build_source(tmp_path, SOURCE, "--target=native"))
    chosen = []
    for bias in None, np.ones(1, np.float32):
        for size in 8, 100, 200:
            arguments = {"x": np.ones(size, np.float32), "bias": bias}
            launch = bundle.launch(entry, arguments)
            assert launch.outputs["y"] == tuned[entry](**arguments) == size + (bias is not None)
            assert launch.variant.tuning == last_variant().tuning
            chosen.append(launch.variant.tuning[tune])
    assert chosen == {"total": [64, 32, 16, 64, 8, 64], "outer": [1, 1, 2] * 2}[entry]


def test_a_second_build_and_then_calls_compile_nothing(tuned, tmp_path, monkeypatch):
    source = SOURCE + "iron.export(outer, bias=False)"
    first = build_source(tmp_path, source, "--target=native").read_bytes()
    compiles = Compiles(monkeypatch)
    assert build_source(tmp_path, source, "--target=native").read_bytes() == first
    assert iron.export(tuned["total"], bias=False)(np.ones(200, np.float32)) == 200
    assert (last_variant().tuning, compiles.count) == ({"B": 16}, 0)


def test_iron_compile_takes_the_tuning_files_that_the_ir_and_its_flag_name(tuned, tmp_path, family):
    compiler, ir, output = checkout_tool("iron-compile"), tmp_path / "k.mlir", tmp_path / "k.vkpack"
    assert main(["build", str(tmp_path / "k.py"), "--emit-ir", "-o", str(ir)]) == 0
    write_tables(tmp_path / "t.json", family, ("total", {}, [({"B": 16}, [100, 100])]))
    (tmp_path / "device.json").write_text(current_device().info.target_json)

    def run(*flags):
        command = compiler, ir, "-o", output, "--target=device.json", *flags
        return processes.run(*command, cwd=tmp_path)

    def chosen(*flags):
        result = run(*flags)
        assert result.returncode == 0, result.stderr
        launch = Bundle(output).launch("total", {"x": np.ones(100, np.float32)})
        return launch.variant.tuning["B"], result.stderr

    assert chosen() == (32, "")
    assert chosen("--tuning", "t.json") == (16, "")
    assert chosen("--tuning", "") == (64, "")
    assert run("--tuning", "missing.json").returncode == 2
    text, ir = ir.read_text(), tmp_path / "moved" / "k.mlir"
    ir.parent.mkdir()
    ir.write_text(text.replace("sizes = ", "size = "))
    assert re.match(r".*k.mlir:\d+:\d+: error: iron.tuned_as has no field size", run().stderr)
    ir.write_text(text.replace(f"{tmp_path}/k.tuning.json", "../k.tuning.json"))
    assert chosen() == (32, "")
    output = tmp_path / "k.tuning.json"
    assert "would overwrite" in run().stderr
    output.unlink()
    output = tmp_path / "k.vkpack"
    default, warning = chosen()
    assert default == 64 and "k.tuning.json, which is not there" in warning


def test_an_ops_consts_keep_the_order_of_its_signature(tuned):
    bundle, _ = tuned["outer"]._prepare(np.ones(8, np.float32))
    parameters = bundle.manifest["entries"][0]["parameters"]
    assert [each["name"] for each in parameters] == ["x", "bias", "y", "z", "a"]


@iron.kernel(threads=512)
def wide(y: iron.Out[iron.i32, 1]):
    y[0] = 512


@iron.kernel
def narrow(y: iron.Out[iron.i32, 1]):
    y[0] = 1


@iron.op
def either(y: iron.Out[iron.i32, 1], WIDE: iron.Tune[True, False]):
    (wide if WIDE else narrow)(y)


def test_an_op_passes_over_tunings_that_do_not_fit_and_says_why_if_none_does(open_device):
    assert either() == 512
    with open_device(profile="floor"):
        assert either() == 1
        only_wide = either._override(WIDE=True)
        for _ in range(2):
            with pytest.raises(iron.CompileError, match="'wide' does not fit the target"):
                only_wide()


def test_only_a_swizzled_grid_must_be_worked_out_in_32_bits():
    @iron.kernel
    def corner(x: iron.In[iron.u8, M, N], y: iron.Out[iron.i32, 1]):
        i, j = iron.grid(iron.cdiv(M * N, 1 << 30), 1)
        y[0] = i * 0 + j + 7

    def checks(kernel):
        x = np.zeros((2, 2), np.uint8)
        assert kernel(x) == 7
        return kernel._prepare(x)[0].manifest["entries"][0]["variants"][0].get("checks", [])

    assert checks(corner) == []
    [check] = checks(corner._override({"workgroup_swizzle": 4}))
    assert "M * N overflows" in check["message"]
