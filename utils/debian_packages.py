"""Unpacks Debian's packages of any suite into the cache folder. It needs apt, but no root."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

LIBRARIES = Path("usr/lib/x86_64-linux-gnu")
VERSION = Path("version")


class SetupError(Exception):
    pass


def installed(
    name: str, recipe: Sequence[Path], size: str, install: Callable[[Path, Path], None]
) -> Path:
    """The folder that `install(folder, work)` filled. It must write `VERSION` there last."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in recipe))
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "iron")
    root = cache / f"{name.lower()}-{digest.hexdigest()[:12]}"
    cache.mkdir(parents=True, exist_ok=True)
    with root.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (root / VERSION).exists():
            print(f"setting up {name} in {root} (once; about {size})", file=sys.stderr)
            shutil.rmtree(root, ignore_errors=True)
            with tempfile.TemporaryDirectory() as work:
                install(root, Path(work))
    return root


def debian_mirror(index_targets: str) -> str:
    """From lines of the label and the address of each repository that apt knows."""
    for line in index_targets.splitlines():
        label, _, address = line.rpartition(" ")
        if label == "Debian":
            return address
    raise SetupError("apt knows no mirror of Debian; on Debian, run `apt-get update` first")


def private_apt(work: Path, sources: Sequence[tuple[str, str]]) -> list[str]:
    """The start of a command for an apt that knows only these kinds and suites.

    It has an empty status file, so it fetches every dependency, down to the C library.
    """
    mirror = debian_mirror(run(["apt-get", "indextargets", "--format=$(LABEL) $(REPO_URI)"], work))
    (work / "sources.list").write_text("".join(f"{a} {mirror} {b} main\n" for a, b in sources))
    (work / "status").touch()
    for folder in ("lists/partial", "archives/partial", "parts"):
        (work / folder).mkdir(parents=True)
    places = {
        "Etc::SourceList": "sources.list",
        "Etc::SourceParts": "parts",
        "State::Lists": "lists",
        "State::status": "status",
        "Cache": ".",
        "Cache::archives": "archives",
    }
    apt = ["apt-get", "--yes", *(f"-oDir::{key}={work / name}" for key, name in places.items())]
    apt += ["-oDebug::NoLocking=1", "-oAPT::Update::Error-Mode=any"]
    run([*apt, "update"], work)
    return apt


def run(
    command: list[str | Path], folder: Path, environment: Mapping[str, str] | None = None
) -> str:
    try:
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    except OSError as error:
        raise SetupError(f"cannot run {command[0]}: {error.strerror}") from None
    if done.returncode:
        raise SetupError(f"{command[0]} failed:\n{done.stderr.strip()}")
    return done.stdout
