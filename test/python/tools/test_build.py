"""`iron build`, and one bundle running everywhere."""

import os
import pty
import shutil
import subprocess
import sys
import tomllib
from contextlib import suppress

import numpy as np
import pytest

import lanes
import processes
from bundles import unpack
from iron import bf16, f16, f32
from iron._runtime.launch import Bundle
from iron._tools.cli import main
from oracle import assert_product, random
from programs import build, checkout_tool, tool

EXAMPLE = processes.ROOT / "examples" / "01_matmul.py"
NO_DRIVER = {"VK_DRIVER_FILES": "/no/such/driver.json", "VK_ADD_DRIVER_FILES": None}

SOURCE = """\
import iron
from helpers import N, imported, negate

T = iron.dtype_var("T", iron.f16, iron.u8)

@iron.kernel
def flip(x: iron.InOut[T, N], mode: iron.Const["keep", "negate"], B: iron.Tune[64, 32]):
    start = iron.grid(iron.cdiv(N, B)) * B
    if mode == "negate":
        iron.store(x, start, negate(iron.load(x, start, B)))

@iron.kernel
def count(y: iron.Out[iron.i32, 8]):
    iron.store(y, 0, iron.arange(8))

if __name__ == "__main__":
    raise SystemExit("a build must not run this")
"""
HELPERS = """\
import iron

(N,) = iron.dims("N")

@iron.func
def negate(x):
    return -x

@iron.kernel
def imported():
    pass
"""
OPS = """\
import iron

Digit = iron.Const[tuple(range(32))]

@iron.kernel
def fill(y: iron.Out[iron.i32, 1], a: Digit, b: Digit, B: iron.Tune[tuple(range(8))]):
    y[0] = a + b

@iron.op
def both(y: iron.Out[iron.i32, 1], a: Digit, b: Digit):
    fill(y, a, b)
    fill(y, 31, 31)

"""


@pytest.fixture
def source(tmp_path):
    (tmp_path / "helpers.py").write_text(HELPERS)
    (tmp_path / "my kernels.py").write_text(SOURCE)
    return tmp_path / "my kernels.py"


def test_every_kernel_dtype_and_const_is_built_without_a_driver(source):
    output = source.with_name("é.vkpack")
    result = build(source, "-o", output, "--target", "floor", "--target", "nvidia", **NO_DRIVER)
    assert (result.returncode, result.stderr) == (0, "")

    bundle = Bundle(output)
    flip, count = bundle.manifest["entries"]
    assert (flip["name"], count["name"]) == ("flip", "count")
    assert {variant["target"] for variant in flip["variants"]} == {"floor", "nvidia"}
    assert bundle.launch("count", {}).outputs["y"].tolist() == list(range(8))
    for dtype in (np.float16, np.uint8):
        x = np.arange(70, dtype=dtype)
        bundle.launch("flip", {"x": x})
        bundle.launch("flip", {"x": x, "mode": "negate"})
        np.testing.assert_array_equal(x, -np.arange(70, dtype=dtype))


def test_a_file_with_exports_builds_only_those(source):
    source.with_name("helpers.py").write_text(HELPERS + "iron.export(imported, name='theirs')\n")
    exports = 'iron.export(flip, name="half", T=[iron.f16], mode="negate")\niron.export(imported)\n'
    source.write_text(SOURCE + exports)
    output = source.with_name("k.vkpack")
    assert build(source, "-o", output, "--target", "floor").returncode == 0
    half, imported = Bundle(output).manifest["entries"]
    assert (half["name"], imported["name"]) == ("half", "imported")
    assert all(v["constants"] == {"T": "f16", "mode": "negate"} for v in half["variants"])


def test_a_target_that_does_not_fit_is_a_warning_while_another_does(source):
    source.write_text("import iron\n@iron.kernel(threads=512)\ndef wide(): iron.barrier()\n")
    output = source.with_name("k.vkpack")
    result = build(source, "-o", output, "--target", "floor")
    assert (result.returncode, output.exists()) == (1, False)
    assert "my kernels.py:3:1: error: " in result.stderr

    result = build(source, "-o", output, "--target", "floor", "--target", "nvidia")
    assert result.returncode == 0
    assert "my kernels.py:3:1: warning: 'wide' does not fit the target floor" in result.stderr
    assert "512" in result.stderr.partition("note:")[2]
    (entry,) = Bundle(output).manifest["entries"]
    assert {variant["target"] for variant in entry["variants"]} == {"nvidia"}


def test_a_warning_calls_an_ops_kernel_by_its_own_name(source):
    source.write_text(
        "import iron\n@iron.kernel(threads=512)\n"
        "def wide(y: iron.Out[iron.f32, 1], c: iron.Const[1]): y[0] = c\n"
        "@iron.op\ndef outer(y: iron.Out[iron.f32, 1]): wide(y, 1)\niron.export(outer)\n"
    )
    output = source.with_name("k.vkpack")
    warning = build(source, "-o", output, "--target", "floor", "--target", "nvidia").stderr
    assert "'wide' does not fit" in warning and "while compiling wide with" in warning
    assert "wide.1" not in warning


def test_native_is_this_device(source):
    output = source.with_name("k.vkpack")
    assert build(source, "-o", output, "--target", "native").returncode == 0
    assert Bundle(output).launch("count", {}).outputs["y"].tolist() == list(range(8))
    assert build(source, "-o", output, "--target", "native", **NO_DRIVER).returncode == 1


def test_iron_compile_makes_the_same_bytes_from_the_emitted_ir(source):
    compiler = checkout_tool("iron-compile")
    ir, direct, indirect = map(source.with_name, ("k.mlir", "a.vkpack", "b.vkpack"))
    assert build(source, "-o", direct).returncode == 0
    assert build(source, "-o", ir, "--emit-ir").returncode == 0
    result = processes.run(compiler, ir, "-o", indirect)
    assert result.returncode == 0, result.stderr
    assert direct.read_bytes() == indirect.read_bytes()


def test_the_bytes_do_not_depend_on_the_run_the_jobs_or_the_folder(source, tmp_path_factory):
    elsewhere = shutil.copytree(source.parent, tmp_path_factory.mktemp("other") / "é")
    flags = ["-o", "k.vkpack", "--header", "k.h", "--target", "floor", "--target", "nvidia"]
    first = build(source, *flags, "-j1", cwd=source.parent, PYTHONHASHSEED=1, TZ="AAA-13")
    second = build(source.name, *flags, "-j5", cwd=elsewhere, PYTHONHASHSEED=2, TZ="BBB8")
    assert (first.returncode, second.returncode) == (0, 0)
    for name in ("k.vkpack", "k.h"):
        assert source.with_name(name).read_bytes() == (elsewhere / name).read_bytes()
    contents = unpack((elsewhere / "k.vkpack").read_bytes())
    used = [v["module"] for entry in contents.manifest["entries"] for v in entry["variants"]]
    assert set(used) == set(contents.modules)
    assert len(set(contents.modules.values())) == len(contents.modules)


def test_a_terminal_gets_a_progress_bar_that_is_then_erased(source):
    reader, terminal = pty.openpty()
    command = [sys.executable, "-m", "iron", "build", source, "-o", "k.vkpack", "--target", "floor"]
    environment = os.environ | {"TERM": "xterm"}
    subprocess.run(command, cwd=source.parent, stderr=terminal, env=environment, check=True)
    os.close(terminal)
    shown = b""
    with open(reader, "rb", buffering=0) as stream, suppress(OSError):
        while more := stream.read(4096):
            shown += more
    assert b"..] 0/3" in shown
    assert shown.endswith(b"##] 3/3\r\033[K")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SOURCE.replace("arange(8)", "zeros(8)"), "my kernels.py:14:5: error: y holds i32"),
        (SOURCE.replace("(y: iron.Out[iron.i32, 8]", "(y"), "my kernels.py:13:11: error: y needs"),
        (SOURCE.replace("iron.u8", "iron.u9"), 'my kernels.py", line 4'),
        (SOURCE.replace("def count", "old = 1\ndef count"), "SyntaxError"),
        (SOURCE + "old = count\n@iron.kernel\ndef count(): pass", "two kernels named count"),
        ("import iron", "defines no function with @iron.kernel"),
        ("raise SystemExit(0)", "cannot run"),
    ],
    ids=["body", "signature", "module", "syntax", "twice", "empty", "exit"],
)
def test_a_failed_build_leaves_the_old_bundle(text, message, source):
    source.write_text(text)
    output = source.with_name("k.vkpack")
    output.write_text("old")
    result = build(source, "-o", output, "--target", "floor")
    assert result.returncode == 1
    assert message in result.stderr
    assert "iron/_" not in result.stderr
    assert output.read_text() == "old"
    assert not list(source.parent.glob(".*"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.py", "-o", "k.vkpack"], "there is no file missing.py"),
        (["my kernels.py", "-o", "no/k.vkpack"], "there is no folder no"),
        (["my kernels.py", "-o", "."], "not a plain file"),
        (["my kernels.py", "-o", "my kernels.py"], "would overwrite the source"),
        (["my kernels.py", "-o", "k.vkpack", "--target", "nvidea"], "nvidea"),
        (["my kernels.py", "-o", "k.vkpack", "-j0"], "--jobs must be at least 1"),
        (["my kernels.py", "-o", "k.vkpack", "--embed"], "--embed needs --header"),
        (["my kernels.py", "-o", "k.vkpack", "--header", "no/k.h"], "there is no folder no"),
        (["my kernels.py", "-o", "k.vkpack", "--header", "./k.vkpack"], "overwrite the bundle"),
    ],
)
def test_wrong_calls(arguments, message, source):
    result = build(*arguments, cwd=source.parent)
    assert result.returncode == 2
    assert message in result.stderr
    assert not source.with_name("k.vkpack").exists()


@pytest.fixture(scope="module")
def everywhere(tmp_path_factory):
    """The example, built once for the default target and for lavapipe's widths."""
    path = tmp_path_factory.mktemp("bundle") / "matmul.vkpack"
    targets = (f"--target={name}" for name in ("lavapipe", "lavapipe-4", "vulkan"))
    result = build(EXAMPLE, "-o", path, *targets, **NO_DRIVER)
    assert result.returncode == 0, result.stderr
    return path


@lanes.on(*lanes.TIERS, *lanes.WIDTHS)
def test_one_bundle_runs_everywhere(lane, everywhere, rng):
    bundle = Bundle(everywhere)
    for dtype, (m, n, k) in (
        (f16, (130, 136, 72)),
        (f16, (37, 131, 65)),
        (bf16, (9, 8, 40)),
        (f32, (65, 7, 33)),
    ):
        x, w = random(rng, (m, k), dtype), random(rng, (n, k), dtype)
        assert_product(bundle.launch("linear", {"x": x, "w": w}).outputs["y"], x, w.T)
        variant = bundle.manifest["entries"][0]["variants"][lane.assert_ran(dtype).index]
        if lane.width:
            assert variant["requirements"]["subgroup_size"] == lane.width


@pytest.mark.parametrize("lane", (lanes.COOPMAT, lanes.FLOOR, lanes.NARROW), ids=str)
def test_iron_run_runs_it(lane, everywhere, rng, tmp_path):
    lane.skip_unless_possible()
    x, w = random(rng, (37, 65), f16), random(rng, (45, 65), f16)
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "w.npy", w)
    command = tool("iron-run"), everywhere, "linear", "x=x.npy", "w=w.npy", "y=y.npy"
    result = processes.run(*command, cwd=tmp_path, **lane.environment)
    assert result.returncode == 0, result.stderr
    assert f"chose {lane.expected_tier(f16)}" in result.stdout
    assert_product(np.load(tmp_path / "y.npy"), x, w.T)


@pytest.mark.parametrize("lane", (lanes.SUBGROUP, lanes.FLOOR, lanes.WIDE), ids=str)
def test_the_c_example_runs_it(lane, everywhere):
    lane.skip_unless_possible()
    result = processes.run(checkout_tool("iron-example-launch"), everywhere, **lane.environment)
    assert result.returncode == 0, result.stderr
    assert f"chose {lane.tier}" in result.stdout
    assert "7200 of 7200 results are right" in result.stdout


def test_a_large_build_tells_a_log_its_size_and_progress(source, capsys, monkeypatch):
    monkeypatch.setattr("iron._tools.cli.build_size._MOST_QUIET_COMPILES", 4)
    (path := source.with_name("k.py")).write_text(OPS + "iron.export(both, a=[0, 1, 2], b=0)")
    assert main(["build", str(path), "-o", os.devnull, "--target=floor", "--target=mali"]) == 0
    assert capsys.readouterr().err.splitlines() == [
        "iron build: about 8 compiles (4 kernels for 2 targets)",
        "iron build: 0 of 4 kernels done",
        "iron build: 4 of 4 kernels done",
    ]


@pytest.mark.parametrize(
    ("exports", "flags", "told"),
    [
        ("iron.export(fill)", [], "10,240 compiles (1,024 kernels for 10 targets), and the limit"),
        ("iron.export(both)", [], "with these open: a (32 values), b (32 values)"),
        ("iron.export(fill, b=0)", ["--target=floor", "--max-compiles=31"], "as in a=0"),
        ("iron.export(fill)", ["--emit-ir"], "B (8 values)"),
        ("iron.export(iron.ops.attention)", ["--max-compiles=9"], "D (29 values)\n"),
    ],
)
def test_a_huge_build_is_refused_before_any_compile(
    exports, flags, told, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr("iron._tools.cli.build.Linker", None)
    monkeypatch.setattr("iron._tools.cli.build.emit_ir", None)
    (path := tmp_path / "k.py").write_text(OPS + exports)
    assert main(["build", str(path), "-o", os.devnull, *flags]) == 2
    assert told in capsys.readouterr().err


def test_mlir_is_sent_to_the_command_that_builds_it(tmp_path):
    (path := tmp_path / "k.mlir").write_text("module {}")
    result = build(path, "-o", tmp_path / "k.vkpack")
    assert result.returncode == 2
    assert "iron-compile" in result.stderr


def test_the_version_is_the_distributions():
    version = tomllib.loads((processes.ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert processes.run(sys.executable, "-m", "iron", "--version").stdout == f"iron {version}\n"
