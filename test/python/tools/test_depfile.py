"""Depfiles, as Make and Ninja read them."""

import os
import re
import shutil
from pathlib import Path

import pytest

import iron
import processes
from iron._tools.cli.depfile import depfile
from programs import build

ANYWHERE = ["a b", "a#b", "a$b", "a$(b)c", "a:b", "a: b", "a?b", "a[b]", "a(b", "a~", "a\\b"]
ANYWHERE += ["a\\ b", "a'b", 'a"b', "a&b", "a{b},!@+", "é", "a\udcffb"]
ONLY_IN_INPUTS = ["a%b", "a=b", "~a"]
NOWHERE = ["a;b", "a|b", "a*b", "a<b", "a^b", "a`b", "a\tb", "a\nb", "a\x1bb", "a\\#b", "a\\:b"]
NOWHERE += ["a\\", "a:", "a ", "a(b)"]


def is_stale_to_make(output):
    Path("Makefile").write_text("include k.d\n%::\n\t@true\n")
    result = processes.run("make", "--question", "--no-builtin-rules", output)
    assert result.stderr == ""
    return result.returncode == 1


def is_stale_to_ninja(output):
    name = re.sub("[ :$]", r"$\g<0>", output)
    rules = f"rule r\n command = true\n depfile = k.d\nbuild {name}: r\n"
    Path("build.ninja").write_bytes(os.fsencode(rules))
    return "no work" not in processes.run("ninja").stdout


@pytest.mark.parametrize(
    ("tool", "is_stale"), [("make", is_stale_to_make), ("ninja", is_stale_to_ninja)]
)
def test_odd_names_are_followed(tool, is_stale, tmp_path, monkeypatch):
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}")
    for number, name in enumerate(ANYWHERE + ONLY_IN_INPUTS):
        (tmp_path / str(number) / "in").mkdir(parents=True)
        monkeypatch.chdir(tmp_path / str(number))
        output, inputs = name if name in ANYWHERE else "out", [Path("in", name), Path("in", "z")]
        for path in *inputs, Path(output):
            path.touch()
            os.utime(path, (1e9, 1e9))
        Path("k.d").write_bytes(depfile(Path("k.d"), Path(output), inputs))
        is_stale(output)  # Ninja first needs the command in its log.
        assert not is_stale(output), name
        os.utime(inputs[0], (1e9 + 1, 1e9 + 1))
        assert is_stale(output), name


def test_names_that_would_be_misread_are_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ab").touch()
    for name in [*NOWHERE, "a[b]"]:
        Path(name).touch()
        with pytest.raises(iron.ArgumentError, match=re.escape(repr(name)[1:])):
            depfile(Path("k.d"), Path("out"), [Path(name)])
    for name in NOWHERE + ONLY_IN_INPUTS:
        with pytest.raises(iron.ArgumentError, match="the depfile k.d cannot name"):
            depfile(Path("k.d"), Path(name), [])


def test_a_build_lists_what_it_read_or_writes_nothing(tmp_path):
    (folder := tmp_path / "a #1 $b").mkdir()
    (folder / "k.py").write_text("import helper, iron\n\niron.export(helper.fill)\n")
    (folder / "helper.py").write_text(
        "import iron\n\nSTEP = int(open('step').read())\n\n"
        "@iron.kernel\ndef fill(y: iron.Out[iron.i32, 8]):\n"
        "    iron.store(y, 0, iron.arange(8) * STEP)\n"
    )
    (folder / "step").write_text("2")
    (folder / "helper.tuning.json").write_text('{"tuning_version": 1, "tables": []}')
    flags = "k.py", "--target=floor", "--depfile=k.d", "-o"
    assert build(*flags, "k;1.vkpack", cwd=folder).returncode == 2
    assert [path.name for path in folder.glob("k*")] == ["k.py"]

    assert build(*flags, "k.vkpack", cwd=folder).returncode == 0
    output, *inputs = (folder / "k.d").read_text().rstrip().split(" \\\n  ")
    assert output == "k.vkpack:"
    own = [name for name in inputs if name.startswith(str(tmp_path))]
    names = "helper.py", "helper.tuning.json", "k.py", "step"
    assert own == [rf"{tmp_path}/a\ \#1\ $$b/{name}" for name in names]
