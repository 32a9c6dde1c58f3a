"""Prints the whole of a report, for `iron inspect --verbose`."""

import itertools
import os
import textwrap
from collections.abc import Mapping

from rich.console import Console
from rich.text import Text

from ..inspect.calls import Json
from .tables import SafeConsole, print_table

_SHARED = "maxComputeSharedMemorySize"
_THREADS = ("maxComputeWorkGroupInvocations", "maxComputeWorkGroupSizeX")


def show(report: Json) -> None:
    console = SafeConsole()
    for bundle in report.get("bundles", ()):
        console.print(f"{bundle['file']}: {bundle['bytes']:,} bytes\n", style="bold")
        if formats := bundle["formats"]:
            rows = ([each["name"], str(each["block"]), each["row_words"]] for each in formats)
            print_table(["format", ">block", "words in a row of K"], rows)
            console.print()
        for entry in bundle["entries"]:
            _show_entry(console, entry)
    for kernel in report.get("kernels", ()):
        _show_choice(console, kernel["name"], kernel)


def _show_entry(console: Console, entry: Json) -> None:
    parameters = ", ".join(map(_parameter, entry["parameters"]))
    title = Text.assemble((entry["name"], "bold"), f"({parameters})")
    console.print(title + (" (private)" if entry["private"] else ""))
    choice = entry.get("choice")
    # These are long and much repeated, so the table refers to a list under it.
    notes: dict[str, str] = {}

    def note(letter: str, text: str) -> str:
        count = sum(label.startswith(letter) for label in notes.values())
        return notes.setdefault(text, f"{letter}{count + 1}") if text else ""

    rows = []
    for variant in entry["variants"]:
        is_chosen = choice is not None and choice["variant"] == variant["index"]
        cells = {
            "#": f"{variant['index']}{'*' if is_chosen else ''}",
            "constants": _served(variant),
            "tuning": describe_settings(variant.get("tuning", {})),
            **(_module_cells(variant) if "module" in variant else _recipe_cells(variant)),
            "needs": note("N", _needs(variant)),
            "shapes": note("S", _shapes(variant)),
            "rules": note("R", ", ".join(variant.get("rules", ()))),
        }
        rows.append(cells)
    if rows:
        headers = [header for header in rows[0] if any(row[header] for row in rows)]
        print_table(headers, ([row[header] for header in headers] for row in rows))
    ordered = sorted(notes.items(), key=lambda pair: pair[1][0])
    _show_facts(console, {label: text for text, label in ordered})
    if choice:
        _show_choice(console, entry["name"], choice)


def _recipe_cells(variant: Json) -> dict[str, str]:
    return {"steps": ", ".join(step["entry"] for step in variant.get("steps", ()))}


def _module_cells(variant: Json) -> dict[str, str]:
    return {
        "tier": variant["tier"],
        "target": variant.get("target", ""),
        ">threads": str(_threads(variant)),
        ">shared": f"{_shared_bytes(variant):,}",
        ">registers": str(variant.get("estimate", {}).get("registers", "")),
        ">waves": str(variant.get("estimate", {}).get("waves", "")),
        ">bytes": f"{variant['module_bytes']:,}",
    }


def _show_facts(console: Console, facts: Mapping[str, str]) -> None:
    indent = max(map(len, facts), default=0) + 2
    for label, text in facts.items():
        for number, line in enumerate(textwrap.wrap(text, max(console.width - indent - 2, 20))):
            console.print(Text.assemble((f"  {'' if number else label:{indent}}", "dim"), line))
    console.print()


def _show_choice(console: Console, name: str, choice: Json) -> None:
    console.print(Text.assemble((name, "bold"), f" at {describe_settings(choice['case'])}"))
    console.print(choice["explanation"] + "\n", soft_wrap=True)
    for kernel in choice["kernels"]:
        variant = kernel["variant"]
        facts = {
            "tuning": describe_settings(variant.get("tuning", {})),
            "workgroup": describe_workgroup(variant),
            "schedule": describe_settings(variant.get("schedule", {})),
            "model": describe_estimate(variant),
            "module": f"{variant['module_bytes']:,} bytes",
            "needs": _needs(variant),
            "tuned for": _shapes(variant),
            "rules": ", ".join(variant.get("rules", ())),
            "driver": ", ".join(f"{name}: {n}" for name, n in kernel["statistics"].items()),
        }
        console.print(
            f"{kernel['entry']}, variant {variant['index']}: {variant['tier']}", style="bold"
        )
        _show_facts(console, facts)
        _show_remarks(console, kernel.get("remarks", []))
        show_dumps(console, kernel)


def show_dumps(console: Console, kernel: Json) -> None:
    for dump in kernel.get("ir", ()):
        console.out(f"// after {dump['after']}\n{dump['text']}\n")
    if "spirv" in kernel:
        console.out(kernel["spirv"])


def _show_remarks(console: Console, remarks: list[Json]) -> None:
    for places, group in itertools.groupby(remarks, lambda remark: remark["places"]):
        for depth, place in enumerate(places):
            where = f"{'in ' if depth else ''}{os.path.basename(place['file'])}:{place['line']}"
            console.print(Text.assemble((where, "cyan"), f"  {place['source']}"), soft_wrap=True)
        for (kind, text), same in itertools.groupby(group, lambda r: (r["kind"], r["text"])):
            times = f" ({count} times)" if (count := len(list(same))) > 1 else ""
            console.print(Text.assemble((f"    {kind:9}", "dim"), text, times), soft_wrap=True)
    if remarks:
        console.print()


def _parameter(parameter: Json) -> str:
    if parameter["kind"] == "const":
        kind = " | ".join(map(str, parameter["values"]))
    elif parameter["kind"] == "scalar":
        kind = parameter["dtype"]
    else:
        kind = f"{parameter['role']} {parameter['dtype']}[{', '.join(parameter['shape'])}]"
    return f"{parameter['name']}{'?' if parameter.get('optional') else ''}: {kind}"


def describe_settings(settings: Mapping[str, object]) -> str:
    return " ".join(
        f"{name}={'x'.join(map(str, value)) if isinstance(value, tuple) else value}"
        for name, value in settings.items()
    )


def describe_workgroup(variant: Json) -> str:
    return f"{_threads(variant)} threads, {_shared_bytes(variant):,} shared bytes"


def describe_estimate(variant: Json) -> str:
    if (estimate := variant.get("estimate")) is None:
        return ""
    return f"{estimate['registers']} registers, {estimate['waves']} waves on {variant['family']}"


def _served(variant: Json) -> str:
    """Its constants, and the values that its specialisation constants take."""
    lists = {e["name"]: "|".join(map(str, e["values"])) for e in variant.get("specializations", ())}
    return describe_settings(lists | variant.get("constants", {}))


def _shapes(variant: Json) -> str:
    def bounded(each: Json) -> str:
        parts = each.get("min"), each["size"], each.get("max")
        return " <= ".join(str(part) for part in parts if part is not None)

    boxes = (", ".join(map(bounded, box)) or "any shape" for box in variant.get("shapes", ()))
    return "; or ".join(boxes)


def _threads(variant: Json) -> int:
    x, y, z = variant["workgroup_size"]
    return int(x * y * z)


def _shared_bytes(variant: Json) -> int:
    return int(variant.get("requirements", {}).get("limits", {}).get(_SHARED, 0))


def _needs(variant: Json) -> str:
    """All its requirements but threads and shared bytes, which have places of their own."""
    needs = variant.get("requirements", {})
    limits = {n: v for n, v in needs.get("limits", {}).items() if n not in (_SHARED, *_THREADS)}
    parts = [
        *([f"Vulkan {needs['vulkan']}"] if needs.get("vulkan", "1.1") != "1.1" else []),
        *([f"width {needs['subgroup_size']}"] if needs.get("subgroup_size") else []),
        *("{m}x{n}x{k} {a}->{c}".format_map(shape) for shape in needs.get("fragments", ())),
        *needs.get("features", ()),
        *(f"{name} {value}" for name, value in limits.items()),
    ]
    return ", ".join(parts)
