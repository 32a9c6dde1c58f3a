"""Debian's ggml, llama.cpp and whisper.cpp, with their C library and ggml's source, in a cache."""

import shlex
import tarfile
from pathlib import Path

from debian_packages import LIBRARIES, VERSION, SetupError, installed, private_apt, run

SOURCE = Path("source")
CPU_ALONE = Path("cpu")
"""A program that starts in this folder finds the CPU back end, and no other."""
WITH_VULKAN = Path("vulkan")

_SUITE = "sid"
_PACKAGES = (
    "libggml0 libggml0-backend-vulkan libllama0 llama.cpp-tools llama.cpp-tools-extra "
    "llama.cpp-tests libwhisper1 libc6 libstdc++6 libgcc-s1 libgomp1 libssl3t64 zlib1g libzstd1"
)


def installed_ggml() -> Path:
    return installed("ggml", [Path(__file__)], "150 MB", _install)


def _install(root: Path, work: Path) -> None:
    apt = private_apt(work, [("deb", _SUITE), ("deb-src", _SUITE)])
    run([*apt, "download", *_PACKAGES.split()], work)
    for package in work.glob("*.deb"):
        run(["dpkg", "-x", package, root], work)
    _unpack_source(apt, root, work)
    for folder, pattern in (CPU_ALONE, "libggml-cpu*"), (WITH_VULKAN, "libggml-*"):
        (root / folder).mkdir()
        for library in (root / LIBRARIES).glob(f"ggml/*/{pattern}"):
            (root / folder / library.name).symlink_to(".." / library.relative_to(root))
    package = next(work.glob("libggml0_*"))
    (root / VERSION).write_text(run(["dpkg-deb", "--field", package, "Version"], work).strip())


def _unpack_source(apt: list[str], root: Path, work: Path) -> None:
    """Only upstream's archive is needed, of the source package's three files."""
    lines = run([*apt, "--print-uris", "source", "ggml"], work).splitlines()
    if not (listed := [shlex.split(line) for line in lines if ".orig.tar" in line]):
        raise SetupError(f"{_SUITE} has no source of ggml")
    address, name, _, checksum = listed[0]
    run(["/usr/lib/apt/apt-helper", "download-file", address, work / name, checksum], work)
    with tarfile.open(work / name) as archive:
        archive.extractall(root / "unpacked", filter="data")
    next((root / "unpacked").iterdir()).rename(root / SOURCE)
    (root / "unpacked").rmdir()
