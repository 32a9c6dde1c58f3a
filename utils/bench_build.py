"""Times `iron build` of `linear` for --target vulkan, cold and cached, and measures its bundles."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from dataclasses import dataclass
from pathlib import Path

from iron.quant import _gguf

SOURCE = """
import iron
iron.export(iron.ops.linear, T=iron.f16, W=[iron.f16, *{formats}], out_dtype=iron.f16)
"""


@dataclass(frozen=True)
class Export:
    """It has every activation, with and without a bias."""

    formats: list[str]
    targets: dict[str, float]
    """By the report's rows. Times are for two cores."""


EXPORTS = {
    "f16": Export([], {"first build": 30, "second build": 3, "plain ZIP": 1.5}),
    "gguf": Export(
        [format.name for format in _gguf.FORMATS], {"first build": 240, "plain ZIP": 12}
    ),
}


def build(source: Path, *flags: str) -> str:
    """Says how long it took. The bundle and the cache go beside the source."""
    command = [sys.executable, "-m", "iron", "build", source.name, "-o", "k.vkpack", *flags]
    environment = os.environ | {"IRON_CACHE_DIR": str(source.with_name("cache"))}
    wall, cpu = time.perf_counter(), children_seconds()
    subprocess.run(command, cwd=source.parent, env=environment, check=True)
    return f"{time.perf_counter() - wall:.1f} s ({children_seconds() - cpu:.1f} of CPU)"


def children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def report(name: str, export: Export, folder: Path) -> None:
    source, bundle = folder / "k.py", folder / "k.vkpack"
    source.write_text(SOURCE.format(formats=export.formats))
    rows = {"first build": build(source), "second build": build(source)}
    rows["plain ZIP"] = f"{bundle.stat().st_size / 1e6:.2f} MB"
    with zipfile.ZipFile(bundle) as archive:
        modules = len(archive.namelist()) - 1
        entries = json.loads(archive.read("manifest.json"))["entries"]
    rows["build of packs"] = build(source, "--pack-modules")
    rows["packs"] = f"{bundle.stat().st_size / 1e6:.2f} MB"
    print(f"{name}: {sum(len(each['variants']) for each in entries)} variants, {modules} modules")
    for row, figure in rows.items():
        target = f"target {export.targets[row]}" if row in export.targets else ""
        print(f"  {row:<16}{figure:<26}{target}".rstrip(), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=EXPORTS, help="f16 weights alone, or GGUF's types too")
    only = parser.parse_args().only
    for name in [only] if only else EXPORTS:
        with tempfile.TemporaryDirectory() as folder:
            report(name, EXPORTS[name], Path(folder))


if __name__ == "__main__":
    main()
