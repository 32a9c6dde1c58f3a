"""Writes docs/dialect.md and docs/passes.md from the ODS files and the lit tests."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Any

from checkout import ROOT
from lit_examples import Example, examples

type Record = dict[str, Any]

_COMMAND = "utils/run python utils/make_reference.py"
_INCLUDE = ROOT / "include" / "iron"

_DIALECT_SECTIONS = {
    "Types.td": "Types",
    "KernelOps.td": "Kernels",
    "TensorOps.td": "Tensors",
    "TileOps.td": "Tiles",
    "Layouts.td": "Layouts",
    "StageOps.td": "Stages",
    "ThreadOps.td": "Threads",
    "CollectiveOps.td": "Collectives",
    "HostOps.td": "Ops",
    "Attributes.td": "Parameters and targets",
    "Schedule.td": "Schedules",
    "Enums.td": "Keywords",
}
_PREFIXES = {"Op": "iron.", "TypeDef": "!iron.", "AttrDef": "#iron."}
_PASS_SECTIONS = {"Passes.td": "Passes on kernels", "OpPasses.td": "Passes on ops"}
_PASSES_INTRODUCTION = """\
# Passes

Each pass comes with an example from its lit test, and what `iron-opt` makes of it today. To try
one, save its input and run `utils/run iron-opt FILE` with the flag. For the IR of a kernel of your
own, run `iron inspect FILE --after PASS`.

[The architecture](architecture.md#passes) groups the passes into pipelines, and
[the dialect](dialect.md) explains the ops. The *schedule* is a kernel's
[`#iron.schedule`](dialect.md#ironschedule)."""


class Records:
    """What TableGen reads in some of Iron's files."""

    def __init__(self, folder: str, *names: str) -> None:
        tool = shutil.which("llvm-tblgen")
        if tool is None:
            sys.exit(f"error: llvm-tblgen is not on PATH; run {_COMMAND}")
        folders = [f"-I{root / 'include'}" for root in (ROOT, Path(tool).parents[1])]
        source = "".join(f'include "iron/{folder}/{name}"\n' for name in names)
        result = subprocess.run(
            [tool, "--dump-json", *folders], input=source, stdout=subprocess.PIPE, encoding="utf-8"
        )
        if result.returncode != 0:
            sys.exit(f"error: llvm-tblgen cannot read {', '.join(names)}")
        self._all: dict[str, Any] = json.loads(result.stdout)

    def __getitem__(self, reference: Record) -> Record:
        record: Record = self._all[reference["def"]]
        return record

    def by_file(self, *classes: str) -> dict[str, list[Record]]:
        """The records of those classes, in the order in which each file defines them."""
        found = [self._all[name] for kind in classes for name in self._all["!instanceof"][kind]]
        files: dict[str, list[Record]] = {}
        for record in sorted(found, key=lambda record: int(record["!locs"][0].split(":")[1])):
            files.setdefault(record["!locs"][0].split(":")[0], []).append(record)
        return files


def prose(text: str) -> str:
    return textwrap.dedent(text).strip()


def sentence(summary: str) -> str:
    return f"{summary[:1].upper()}{summary[1:]}."


def opening_comment(name: str) -> str:
    """What a file of the dialect says of itself."""
    text = (_INCLUDE / "Dialect" / name).read_text(encoding="utf-8").split("\n\n")[0]
    return re.sub(r"(?m)^// ?", "", text)


def short_types(summary: str) -> str:
    summary = re.sub(r"(\d+)-bit signless integer", r"i\1", summary)
    return re.sub(r"(\d+)-bit float", r"f\1", summary).replace("variadic of", "each")


def signature(records: Records, op: Record) -> str:
    """Its operands and results, with the types that they may have."""
    parts = []
    for title, field in ("Operands", "arguments"), ("Results", "results"):
        listed = []
        for reference, name in op[field]["args"]:
            kind = records[reference]
            kind = records[kind["constraint"]] if "constraint" in kind else kind
            if "TypeConstraint" in kind["!superclasses"]:
                listed.append(f"`{name}` ({short_types(kind['summary'])})")
        if listed:
            parts.append(f"{title}: {', '.join(listed)}.")
    return " ".join(parts)


def field_table(records: Records, attribute: Record) -> str:
    """Lists the parameters that have descriptions of their own."""
    rows = [
        f"| `{name}` | {records[parameter]['summary']} |"
        for parameter, name in attribute["parameters"]["args"]
        if isinstance(parameter, dict)
        and "DefaultValuedParameter" in records[parameter]["!superclasses"]
        and records[parameter]["summary"]
    ]
    return "\n".join(["| Field | Meaning |", "|---|---|", *rows]) if rows else ""


def definition(records: Records, record: Record) -> list[str]:
    if "enumerants" in record:
        name = record["className"]
        details = ", ".join(f"`{records[case]['str']}`" for case in record["enumerants"])
    else:
        [prefix] = (_PREFIXES[kind] for kind in record["!superclasses"] if kind in _PREFIXES)
        name = f"`{prefix}{record.get('opName') or record['mnemonic']}`"
        details = (signature if "opName" in record else field_table)(records, record)
    return [f"### {name}", sentence(record["summary"]), prose(record["description"]), details]


def dialect_page() -> list[str]:
    records = Records("Dialect", "Ops.td", "HostOps.td")
    files = records.by_file(*_PREFIXES, "Iron_Enum")
    if unplaced := files.keys() - _DIALECT_SECTIONS.keys():
        sys.exit(f"error: give {', '.join(sorted(unplaced))} a section in {__file__}")
    contents = (f"[{t}](#{t.lower().replace(' ', '-')})" for t in _DIALECT_SECTIONS.values())
    parts = ["# The `iron` dialect", prose(records[{"def": "Iron_Dialect"}]["description"])]
    parts.append(" · ".join(contents))
    for name, title in _DIALECT_SECTIONS.items():
        parts += [f"## {title}", opening_comment(name)]
        parts += [part for record in files[name] for part in definition(records, record)]
    return parts


def shown(example: Example) -> list[str]:
    link = f"[{example.path.name}](../{example.path.relative_to(ROOT).as_posix()})"
    parts = [example.caption, f"Before, from {link}:", f"```mlir\n{example.before()}\n```"]
    after, diagnostics = example.after()
    if diagnostics:
        return [*parts, "The pass reports:", f"```\n{diagnostics}\n```"]
    return [*parts, "After:", f"```mlir\n{after}\n```"]


def passes_page() -> list[str]:
    by_pass = examples()
    rows, parts = ["| Pass | What it does |", "|---|---|"], []
    for name, title in _PASS_SECTIONS.items():
        parts.append(f"## {title}")
        for record in Records("Transforms", name).by_file("PassBase")[name]:
            flag = f"--{record['argument']}"
            if flag not in by_pass:
                sys.exit(f"error: no lit test has a line `// EXAMPLE: {flag}` above an op")
            rows.append(f"| [`{flag}`](#{flag}) | {record['summary']} |")
            parts += [f"### `{flag}`", sentence(record["summary"])]
            parts += [part for example in by_pass[flag] for part in shown(example)]
            parts.append(prose(record["description"]))
    return [_PASSES_INTRODUCTION, "\n".join(rows), *parts]


def page(sources: str, parts: list[str]) -> str:
    return (
        "\n\n".join([f"<!-- Made from {sources} by `{_COMMAND}`. -->", *filter(None, parts)]) + "\n"
    )


def pages() -> dict[Path, str]:
    return {
        ROOT / "docs" / "dialect.md": page("include/iron/Dialect", dialect_page()),
        ROOT / "docs" / "passes.md": page("include/iron/Transforms and test", passes_page()),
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
