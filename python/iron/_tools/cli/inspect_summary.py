"""Prints what `iron inspect` shows by default: what runs, and why, in a screen."""

import itertools
import re
from typing import Any

from rich.console import Console
from rich.text import Text

from .inspect_details import describe_estimate, describe_settings, describe_workgroup, show_dumps
from .tables import SafeConsole, print_table

_MAX_EXPLAINED = 3
"""More entries than this get a row each."""
_LONGER = re.compile(r"is estimated to take (\d+)% longer$")
_MAX_REASONS = 12


def show(report: dict[str, Any], has_dumps: bool) -> None:
    console = SafeConsole()
    for bundle in report.get("bundles", ()):
        variants = [variant for entry in bundle["entries"] for variant in entry["variants"]]
        modules = {variant["module"] for variant in variants if "module" in variant}
        counts = f"{bundle['bytes']:,} bytes, {len(variants):,} variants, {len(modules):,} modules"
        console.print(f"{bundle['file']}: {counts}\n", style="bold", soft_wrap=True)
        public = [entry for entry in bundle["entries"] if not entry["private"]]
        if choices := [{"name": e["name"], **e["choice"]} for e in public if "choice" in e]:
            _show_choices(console, choices, has_dumps)
        else:
            print_table(["entry", ">variants", "holds"], map(_contents_row, bundle["entries"]))
    if "kernels" in report:
        _show_choices(console, report["kernels"], has_dumps)
    console.print("--verbose shows the rest", style="dim")


def _contents_row(entry: dict[str, Any]) -> list[str]:
    kinds = (each["tier"] if "module" in each else "paths" for each in entry["variants"])
    return [entry["name"], f"{len(entry['variants']):,}", ", ".join(dict.fromkeys(kinds))]


def _show_choices(console: Console, choices: list[dict[str, Any]], has_dumps: bool) -> None:
    if len(choices) > _MAX_EXPLAINED and not has_dumps:
        print_table(["entry", "runs"], ([each["name"], _what_runs(each)] for each in choices))
        console.print("\n-k NAME says why", style="dim")
        return
    for choice in choices:
        _show_choice(console, choice)


def _what_runs(choice: dict[str, Any]) -> str:
    if choice["variant"] is None:
        return "no variant fits"
    kernels = (f"{each['entry']} ({each['variant']['tier']})" for each in choice["kernels"])
    return ", ".join(dict.fromkeys(kernels)) or "nothing"


def _show_choice(console: Console, choice: dict[str, Any]) -> None:
    console.print(
        Text.assemble((choice["name"], "bold"), " at ", describe_settings(choice["case"]))
    )
    if choice["variant"] is None:
        console.print(choice["explanation"], soft_wrap=True)
    else:
        _show_reasons(console, choice["explanation"].split("\n"))
    console.print()
    distinct = {(each["entry"], each["variant"]["index"]): each for each in choice["kernels"]}
    for kernel in distinct.values():
        _show_kernel(console, kernel)
    if distinct:
        console.print()


def _without_later_rivals(lines: list[str]) -> list[str]:
    """Of each run of variants that only lost on their estimates, the nearest stays."""
    kept: list[str] = []
    for lost, group in itertools.groupby(lines, key=lambda line: bool(_LONGER.search(line))):
        run = list(group)
        kept += [min(run, key=lambda line: int(_LONGER.findall(line)[0]))] if lost else run
    return kept


def _show_reasons(console: Console, lines: list[str]) -> None:
    """A hand-made or older bundle can give hundreds, with rules that fill a page each."""
    title, *reasons = lines = _without_later_rivals(lines)
    if (excess := len(reasons) - _MAX_REASONS) > 1:
        lines = [title, f"  ({excess} lines left out)", *reasons[excess:]]
    for line in lines:
        text = Text(line)
        text.truncate(2 * console.width, overflow="ellipsis")
        console.print(text, soft_wrap=True)


def _show_kernel(console: Console, kernel: dict[str, Any]) -> None:
    variant = kernel["variant"]
    facts = (
        variant["tier"],
        describe_settings(variant.get("tuning", {})),
        describe_workgroup(variant),
        "tuned" if "vendor_id" in variant["requirements"] else "untuned",
    )
    console.print(Text.assemble((kernel["entry"], "bold"), ": ", ", ".join(filter(None, facts))))
    dots = (remark["text"] for remark in kernel.get("remarks", ()) if remark["kind"] == "dot")
    statistics = ", ".join(f"{name}: {count}" for name, count in kernel["statistics"].items())
    figures = ("model", describe_estimate(variant)), ("driver", statistics)
    for label, text in [*(("dot", each) for each in dict.fromkeys(dots)), *figures]:
        if text:
            console.print(Text.assemble((f"  {label:8}", "dim"), text), soft_wrap=True)
    show_dumps(console, kernel)
