"""Runs clang-tidy on each compiled source whose inputs changed since it last passed."""

import functools
import hashlib
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from checkout import BUILD, ROOT, job_count, source_files

PASSED = BUILD / "tidy-passed"


@dataclass(frozen=True)
class Unit:
    source: Path
    fingerprint: str | None
    """Covers all that shapes the verdict. None if the source is unbuilt, with unknown inputs."""

    def passed_before(self) -> bool:
        return self.fingerprint is not None and (PASSED / self.fingerprint).exists()


@functools.cache
def digest(path: str) -> bytes:
    return hashlib.sha256((BUILD / path).read_bytes()).digest()


def inputs_by_object() -> dict[Path, list[str]]:
    """The files that the compiler read for each object, from Ninja's log."""
    log = subprocess.check_output(["ninja", "-C", BUILD, "-t", "deps"], text=True)
    inputs = {}
    for record in log.split("\n\n"):
        heading, *lines = record.strip().split("\n")
        if heading.endswith("(VALID)"):
            inputs[BUILD / heading.partition(": #deps")[0]] = [line.strip() for line in lines]
    return inputs


def find_units() -> list[Unit]:
    sources = set(source_files(".c", ".cpp"))
    inputs = inputs_by_object()
    settings = [ROOT / ".clang-tidy", ROOT / "utils" / "environment.yml"]
    units: dict[Path, Unit] = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        if source not in sources or (source in units and units[source].fingerprint):
            continue
        fingerprint = None
        if read := inputs.get(BUILD / entry["output"]):
            hasher = hashlib.sha256(entry["command"].encode())
            for path in [*map(str, settings), *read]:
                hasher.update(digest(path))
            fingerprint = hasher.hexdigest()
        units[source] = Unit(source, fingerprint)
    return list(units.values())


def check(unit: Unit) -> bool:
    result = subprocess.run(
        ["clang-tidy", "--quiet", "-p", BUILD, unit.source], capture_output=True, text=True
    )
    if result.returncode != 0:
        print(result.stdout + result.stderr, end="", flush=True)
    elif unit.fingerprint:
        (PASSED / unit.fingerprint).touch()
    return result.returncode == 0


def main() -> int:
    units = find_units()
    PASSED.mkdir(exist_ok=True)
    changed = [unit for unit in units if not unit.passed_before()]
    print(f"checking {len(changed)} of {len(units)} files; the rest are unchanged", flush=True)
    with ThreadPoolExecutor(job_count()) as pool:
        verdicts = list(pool.map(check, changed))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
