"""Text from files reaches no terminal as codes, and ordinary text stays as it is."""

import json
import os
import re

import numpy as np
import pytest

import iron
import processes
from bundles import pack, unpack
from iron._core.printable import printable
from iron._runtime.launch import Bundle
from iron._tools.cli import main
from programs import checkout_tool, tool

HOSTILE = "[red]é日本\x1b[2J\r\x07\x7f\x9b\u202e\u2066"
SPELT = r"[red]é日本\u001b[2J\u000d\u0007\u007f\u009b\u202e\u2066"
CODES = re.compile("[\x1b\r\x07\x7f\x9b\u202e\u2066]")

SOURCE = """\
import iron

N = iron.dim("N")

@iron.kernel
def copy(x: iron.In[iron.f32, N], y: iron.Out[iron.f32, N]):
    iron.require(N % 2 == 0, "MESSAGE")
    iron.store(y, 0, iron.load(x, 0, 4))  # COMMENT
"""


def assert_spelt(text):
    assert SPELT in text
    assert not CODES.search(text)


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    path = tmp_path_factory.mktemp("hostile") / f"{HOSTILE}.vkpack"
    (source := path.with_name("k.py")).write_text(SOURCE)
    assert main(["build", str(source), "-o", str(path), "--target=floor"]) == 0
    contents = unpack(path.read_bytes())
    variants = contents.manifest["entries"][0]["variants"]
    for variant in variants:
        variant |= {"target": HOSTILE, "tuning": {"B": HOSTILE}}
        variant["checks"][0]["message"] = HOSTILE
    variants.insert(0, variants[0] | {"requirements": {"features": [HOSTILE]}})
    path.write_bytes(pack(contents))
    return path


def test_python_and_the_runtime_spell_every_character_alike():
    odd = b"\xff\xc0\x9b\xed\xa0\x80\xf4\x90\x80\x80\xe2\x80"
    text = "".join(map(chr, [*range(1, 0x2100), 0x1F600])) + os.fsdecode(odd)
    with pytest.raises(iron.Error) as caught:
        Bundle(text)
    assert printable(text) in caught.value.args[0]
    assert printable(f"{HOSTILE}\udcff\n\t") == f"{SPELT}\\xff\n\t"


def test_a_call_from_python(bundle):
    with pytest.raises(iron.ArgumentError) as caught:
        Bundle(bundle).launch("copy", {"x": np.ones(3, np.float32)})
    assert_spelt(caught.value.args[0])
    variant = Bundle(bundle).launch("copy", {"x": np.ones(4, np.float32)}).variant
    assert_spelt(variant.explanation)
    assert variant.tuning == {"B": HOSTILE}


@pytest.mark.parametrize("size", [3, 4])
def test_iron_run_and_inspect(bundle, size, capsys):
    np.save(bundle.with_name("x.npy"), np.ones(size, np.float32))
    result = processes.run(
        tool("iron-run"), bundle, "copy", "x=x.npy", "y=y.npy", cwd=bundle.parent
    )
    assert_spelt(result.stdout + result.stderr)
    main(["inspect", str(bundle), f"--shape=N={size}"])
    text = "".join(capsys.readouterr())
    assert not CODES.search(text)
    assert "[red]é日本\\u001b[2J" in text


def test_source_lines_and_names(tmp_path, capsys):
    comment = HOSTILE.replace("\r", "")
    (path := tmp_path / "\udcff.py").write_text(SOURCE.replace("COMMENT", comment))
    assert main(["inspect", str(path), "--target=floor", "-v"]) == 0
    text = capsys.readouterr().out
    assert r"\xff.py" in text and r"\u202e" in text and not CODES.search(text)

    assert main(["test", HOSTILE]) == 2
    assert_spelt(capsys.readouterr().err)
    with pytest.raises(SystemExit):
        main(["devices", "0", HOSTILE])
    assert_spelt(capsys.readouterr().err)

    (path := tmp_path / f"{HOSTILE}.mlir").write_text(f"wrong // {comment}")
    assert_spelt(processes.run(checkout_tool("iron-compile"), path, "-o", os.devnull).stderr)


def test_a_tuning_files_warning(tmp_path, monkeypatch):
    table = dict(kernel=HOSTILE, family="nvidia", tier="plain", constants={}, variants=[])
    (path := tmp_path / "t.json").write_text(json.dumps({"tuning_version": 1, "tables": [table]}))
    monkeypatch.setenv("IRON_TUNING", str(path))
    (source := tmp_path / "k.py").write_text(SOURCE)
    with pytest.warns(UserWarning) as caught:
        main(["inspect", str(source), "--target=floor"])
    assert_spelt(str(caught[0].message))
