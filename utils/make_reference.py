"""Writes docs/dialect.md and docs/passes.md from the ODS files, with mlir-tblgen."""

import argparse
import re
import shutil
import subprocess
import sys
from pathlib import Path

from checkout import ROOT

_COMMAND = "utils/run python utils/make_reference.py"
_PASSES_HEADING = """\
# Passes

[The architecture](architecture.md#passes) gives their order. A *choice* is an entry of a kernel's
`choices`, which [the tuner](tuning.md#the-search) varies.
"""


def tablegen(source: str, *flags: str) -> str:
    tool = shutil.which("mlir-tblgen")
    if tool is None:
        sys.exit(f"error: mlir-tblgen is not on PATH; run {_COMMAND}")
    folders = [f"-I{root / 'include'}" for root in (ROOT, Path(tool).parents[1])]
    command = [tool, *flags, *folders, str(ROOT / "include" / "iron" / source)]
    result = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8")
    if result.returncode != 0:
        sys.exit(f"error: mlir-tblgen cannot read {source}")
    return result.stdout


def page(sources: str, text: str) -> str:
    """Drops what only MLIR's own website renders, and what only C++ code needs."""
    text = re.sub(r"(?m)^(<!--.*|\[TOC\]|(Traits|Interfaces|Effects): .*)$", "", text)
    text = re.sub(r"\n{3,}", "\n\n", text).strip()
    return f"<!-- Made from include/iron/{sources} by `{_COMMAND}`. -->\n\n{text}\n"


def pages() -> dict[Path, str]:
    dialect = tablegen("Dialect/Ops.td", "-gen-dialect-doc", "-dialect=iron")
    passes = tablegen("Transforms/Passes.td", "-gen-pass-doc").replace("### `-", "## `--")
    return {
        ROOT / "docs" / "dialect.md": page("Dialect/*.td", dialect),
        ROOT / "docs" / "passes.md": page("Transforms/Passes.td", _PASSES_HEADING + passes),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; fail if one is stale")
    only_checks = parser.parse_args().check
    status = 0
    for path, text in pages().items():
        if not only_checks:
            path.write_text(text, encoding="utf-8")
        elif not path.exists() or path.read_text(encoding="utf-8") != text:
            print(f"error: {path.relative_to(ROOT)} is stale; run {_COMMAND}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
