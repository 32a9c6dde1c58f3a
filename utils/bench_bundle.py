"""Measures the size of libironrt, and how long it takes to open large bundles."""

import argparse
import ctypes
import hashlib
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from checkout import BUILD, ROOT
from iron._compiler import Compression, read_bundle, write_bundle


def grown(seed: bytes, count: int) -> bytes:
    """Copies of an entry with `count` variants in all. No two share a module or a dimension."""
    text, originals = read_bundle(seed)
    manifest, modules = json.loads(text), dict[str, bytes]()
    original, manifest["entries"] = json.dumps(manifest["entries"][0]), []
    while left := count - len(modules):
        copy = len(manifest["entries"])
        entry = json.loads(re.sub(r"\b[MNKxwy]\b", rf"\g<0>{copy}", original))
        entry["name"] += str(copy)
        del entry["variants"][left:]
        for variant in entry["variants"]:
            code = bytearray(originals[variant["module"]])
            code[8:12] = len(modules).to_bytes(4)  # The word that names the generator.
            variant["module"] = f"modules/{hashlib.sha256(code).hexdigest()[:32]}.spv"
            modules[variant["module"]] = bytes(code)
        manifest["entries"].append(entry)
    return write_bundle(json.dumps(manifest), modules, Compression.DEFLATE)


def time_opening(library: ctypes.CDLL, path: Path, runs: int) -> tuple[list[float], list[float]]:
    """Wall and CPU milliseconds."""
    walls, cpus = [], []
    for _ in range(runs):
        bundle = ctypes.c_void_p()
        wall, cpu = time.perf_counter(), time.thread_time()
        status = library.iron_bundle_load_file(bytes(path), ctypes.byref(bundle))
        walls.append((time.perf_counter() - wall) * 1e3)
        cpus.append((time.thread_time() - cpu) * 1e3)
        if status:
            library.iron_last_error.restype = ctypes.c_char_p
            sys.exit(f"error: {library.iron_last_error().decode()}")
        library.iron_bundle_release(bundle)
    return walls, cpus


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", type=Path, default=BUILD / "lib" / "libironrt.so")
    parser.add_argument("--variants", type=int, nargs="+", default=[1000, 10_000])
    arguments = parser.parse_args()
    library = ctypes.CDLL(str(arguments.library))
    with tempfile.TemporaryDirectory() as folder:
        stripped, path = Path(folder, "stripped"), Path(folder, "k.vkpack")
        subprocess.run(["llvm-strip", arguments.library, "-o", stripped], check=True)
        print(f"libironrt, stripped: {stripped.stat().st_size / 1024:.0f} KiB")
        source = ROOT / "examples" / "01_matmul.py"
        subprocess.run([sys.executable, "-m", "iron", "build", source, "-o", path], check=True)
        seed = path.read_bytes()
        print("variants  file MiB  first: wall ms  CPU ms  median: wall ms  CPU ms")
        for count in arguments.variants:
            size = path.write_bytes(grown(seed, count)) / 2**20
            walls, cpus = time_opening(library, path, runs=9)
            print(
                f"{count:8}{size:10.1f}{walls[0]:16.1f}{cpus[0]:8.1f}"
                f"{statistics.median(walls):17.1f}{statistics.median(cpus):8.1f}"
            )


if __name__ == "__main__":
    main()
