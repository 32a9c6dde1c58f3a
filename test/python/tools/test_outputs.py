"""The files that commands write: never over an input, no more open than before, and whole."""

import json
import os
import signal
import stat
import sys
from pathlib import Path

import numpy as np
import pytest

import processes
from iron._tools.cli import files, main
from programs import checkout_tool, tool

SOURCE = """\
import json, pathlib
import iron, outputs_helper

STEP = json.loads(pathlib.Path("step.json").read_text())

@iron.cases(lambda: [*range(0, 8 * STEP, STEP)], benchmarks=[{}])
@iron.kernel
def count(y: iron.Out[iron.i32, 8]):
    iron.store(y, 0, iron.arange(8) * STEP)
"""
NO_TABLES = json.dumps({"tuning_version": 1, "tables": []})
MLIR = processes.ROOT / "test" / "Inputs" / "linear.mlir"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "iron").mkdir()
    texts = {"k.py": SOURCE, "outputs_helper.py": "", "step.json": "3", "gpu.json": "{}"}
    for name, text in (texts | {"t.json": NO_TABLES, "k.tuning.json": NO_TABLES}).items():
        Path(name).write_text(text)
    Path("soft").symlink_to("outputs_helper.py")
    Path("hard").hardlink_to("step.json")
    Path("dangling").symlink_to("new")
    yield tmp_path
    sys.modules.pop("outputs_helper", None)


def contents():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "build k.py --tuning t.json --target gpu.json -o {}",
        "build k.py --tuning t.json --target gpu.json -o k.vkpack --header {}",
        "build k.py --tuning t.json --target gpu.json -o k.vkpack --depfile {}",
        "bench k.py --target gpu.json --save {}",
        "bench k.py --target gpu.json --plot {}",
    ],
)
def test_no_output_replaces_an_input(command, folder, capsys, monkeypatch):
    monkeypatch.setenv("IRON_TUNING", "t.json")
    before = contents()
    for name, role in {
        "iron/../k.py": "the source",
        "soft": "an imported module",
        "hard": "a file that the source reads",
        "gpu.json": "a device report",
        "t.json": "a tuning file",
        "k.tuning.json": "a tuning file",
        "iron/library.tuning.json": "a tuning file",
    }.items():
        assert main(command.format(name).split()) == 2
        assert f"{name}, would overwrite {role}" in capsys.readouterr().err
    assert contents() == before


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("build k.py --emit-ir -o soft", "would overwrite an imported module"),
        ("build k.py -o new --header dangling", "would overwrite the bundle"),
        ("bench k.py --save dangling --plot new", "would overwrite --save"),
        ("tune k.py -o hard", "would overwrite a file that the source reads"),
        ("tune k.py -o /dev/null", "not a plain file"),
    ],
)
def test_other_clashes(command, message, folder, capsys):
    before = contents()
    assert main(command.split()) == 2
    assert message in capsys.readouterr().err
    assert contents() == before


def write_by_python(path):
    files.write_atomically({path: b"PK"})


def write_by_a_tool(path):
    result = processes.run(checkout_tool("iron-opt"), MLIR, "-o", path)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("write", [write_by_python, write_by_a_tool])
def test_a_rewritten_file_keeps_its_mode_and_its_link(write, folder):
    link, file = Path("dangling"), Path("new")
    write(link)
    written = file.read_bytes()
    for mode in 0o600, 0o751:
        file.write_text("old")
        file.chmod(mode)
        os.utime(file, (1e9, 1e9))
        write(link)
        assert link.is_symlink()
        assert (stat.S_IMODE(file.stat().st_mode), file.read_bytes()) == (mode, written)
        assert file.stat().st_mtime > 1e9


@pytest.fixture
def ctrl_c():
    """A shell's background job starts with SIGINT ignored."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)


def test_a_signal_waits_until_every_file_is_replaced(folder, monkeypatch, ctrl_c):
    def interrupt(temporary, *_):
        assert stat.S_IMODE(temporary.stat().st_mode) == 0o600
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(os, "chown", interrupt)
    names = {*Path().iterdir()}
    with pytest.raises(KeyboardInterrupt):
        files.write_atomically({Path("t.json"): b"1", Path("gpu.json"): b"2"})
    assert (Path("t.json").read_text(), Path("gpu.json").read_text()) == ("1", "2")
    assert {*Path().iterdir()} == names


def test_a_failed_write_replaces_nothing(folder):
    before = contents()
    with pytest.raises(OSError, match="cannot write none/k.h"):
        files.write_atomically({Path("t.json"): b"new", Path("none/k.h"): b"new"})
    assert contents() == before


def test_standard_output_is_appended_to(folder):
    Path("log").write_text("old\n")
    script = 'iron build k.py --emit-ir -o /dev/stdout | "$0" -o /dev/stdout >> log'
    assert processes.run("sh", "-c", script, checkout_tool("iron-opt")).returncode == 0
    script = "iron build k.py --emit-ir -o /dev/stdout >> log"
    assert processes.run("sh", "-c", script).returncode == 0
    text = Path("log").read_text()
    assert text.startswith("old\n") and text.count("iron.kernel @count") == 2


def test_iron_opt_spares_its_input_and_its_old_output(folder):
    before = contents()
    assert processes.run(checkout_tool("iron-opt"), "step.json", "-o", "hard").returncode == 2
    assert processes.run(checkout_tool("iron-opt"), "step.json", "-o", "t.json").returncode == 1
    assert contents() == before


def test_iron_run_spares_its_profile(folder):
    assert main(["build", "k.py", "-o", "k.vkpack", "--target=floor"]) == 0
    command = tool("iron-run"), "k.vkpack", "count"
    result = processes.run(*command, "y=gpu.json", IRON_PROFILE="gpu.json")
    assert (result.returncode, Path("gpu.json").read_text()) == (2, "{}")
    assert "would overwrite the input gpu.json" in result.stderr
    assert processes.run(*command, "y=dangling").returncode == 0
    assert np.load("new").tolist() == [*range(0, 24, 3)]
