"""The manual's code runs, and its links lead somewhere."""

import ast
import re
import runpy
import shlex
import sys

import pytest

import processes
from iron import f16
from oracle import assert_product, random

ROOT = processes.ROOT
README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def code_in(text, language):
    return "\n".join(code for kind, code in BLOCK.findall(text) if kind == language)


def run_python_of(page, folder):
    (folder / "page.py").write_text(code_in(page.read_text(), "python"))
    return runpy.run_path(str(folder / "page.py"))


def links_of(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text()))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose) if "://" not in link]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_readmes_kernel_runs(tmp_path, rng):
    x, w = random(rng, (33, 70), f16), random(rng, (17, 70), f16)
    assert_product(run_python_of(README, tmp_path)["linear"](x, w), x, w.T)


def test_the_readmes_kernel_is_the_first_tutorials():
    def linear_in(code):
        (node,) = (n for n in ast.parse(code).body if getattr(n, "name", None) == "linear")
        return [ast.dump(part) for part in (node.args, *node.body)]

    tutorial = (ROOT / "examples" / "01_matmul.py").read_text()
    assert linear_in(code_in(README.read_text(), "python")) == linear_in(tutorial)


def test_the_readmes_commands():
    """This test is already inside `utils/run`, and inside the second command."""
    first_screen = README.read_text().split("\n## ")[0]
    run, check = (shlex.split(line, True) for line in code_in(first_screen, "sh").splitlines())
    assert check == ["utils/run", "check"]
    assert run[:2] == ["utils/run", "python"]
    result = processes.run(sys.executable, *run[2:], cwd=ROOT)
    assert result.returncode == 0, result.stderr


def test_the_kernel_for_triton_users_checks_itself(tmp_path):
    assert "scale_rows" in run_python_of(ROOT / "docs" / "from-triton.md", tmp_path)


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.name)
def test_links(page):
    for link in links_of(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_every_page_and_tutorial_is_listed():
    assert {f"docs/{page.name}" for page in PAGES} <= set(links_of(README))
    tutorials = {f"../examples/{path.name}" for path in (ROOT / "examples").glob("[0-9]*")}
    assert tutorials <= set(links_of(ROOT / "docs" / "tutorials.md"))
