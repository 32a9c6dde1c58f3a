"""The listings of docs/walkthrough.md are excerpts of what the compiler prints."""

import json
import re
import shlex

import pytest

import processes
from iron._tools.cli import main

PAGE = (processes.ROOT / "docs" / "walkthrough.md").read_text()


def listings(language):
    blocks = re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)
    return [block.splitlines() for block in blocks]


def without_names(line):
    return re.sub(r"%[\w#]+", "%", line.strip())


def assert_excerpt(excerpt, text):
    lines = map(without_names, text.splitlines())
    for wanted in excerpt:
        pattern = ".*".join(re.escape(part.strip()) for part in without_names(wanted).split("..."))
        assert any(re.fullmatch(pattern, line) for line in lines), wanted


@pytest.fixture
def inspect(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "matmul.py").write_text("\n".join(listings("python")[0]))

    def inspect(*arguments):
        assert main(["inspect", *arguments]) == 0
        return capsys.readouterr().out

    return inspect


def test_the_ir_and_the_spirv(inspect):
    excerpts = {first.removeprefix("// after "): rest for first, *rest in listings("mlir")}
    flags = [f"--after={name}" for name in excerpts]
    report = json.loads(inspect("matmul.py", "--target=amd-rdna3", "--json", "--spirv", *flags))
    [kernel] = report["kernels"][0]["kernels"]
    dumps = {dump["after"].removeprefix("iron-"): dump["text"] for dump in kernel["ir"]}
    assert list(dumps) == list(excerpts)
    for name, excerpt in excerpts.items():
        assert_excerpt(excerpt, dumps[name])
    assert_excerpt(*listings("spirv"), kernel["spirv"])


def test_the_choice(inspect):
    [(command, *printed)] = listings("console")
    assert_excerpt(printed, inspect(*shlex.split(command.removeprefix("$ iron inspect"))))
