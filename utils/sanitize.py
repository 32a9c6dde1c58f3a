"""Builds the runtime alone under sanitizers, and runs its tests or its fuzzer."""

import argparse
import io
import json
import os
import struct
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from checkout import BUILD, ROOT, job_count

PROJECT = ROOT / "test" / "sanitizers"


def build(sanitizers: str, *targets: str) -> Path:
    folder = BUILD / f"sanitize-{sanitizers.partition(',')[0]}"
    settings = [f"-DIRON_SANITIZE={sanitizers}", "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache"]
    configure = ["cmake", "-S", str(PROJECT), "-B", str(folder), "-G", "Ninja", *settings]
    subprocess.run(configure, check=True, stdout=subprocess.DEVNULL)
    subprocess.run(["ninja", "--quiet", "-C", folder, "-j", str(job_count()), *targets], check=True)
    return folder


def run_tests(sanitizers: str, pattern: str) -> None:
    tests = build(sanitizers, "iron-runtime-tests") / "bin" / "iron-runtime-tests"
    options = {
        # A test that asks for too much memory expects to be refused.
        "ASAN_OPTIONS": "allocator_may_return_null=1",
        "LSAN_OPTIONS": f"print_suppressions=0 suppressions='{PROJECT / 'leak.supp'}'",
        # A suppression can only name a library that is still loaded.
        "VK_LOADER_DISABLE_DYNAMIC_LIBRARY_UNLOADING": "1",
        "UBSAN_OPTIONS": "print_stacktrace=1",
        "TSAN_OPTIONS": f"suppressions='{PROJECT / 'thread.supp'}'",
    }
    command = [str(tests), "--gtest_brief=1", f"--gtest_filter={pattern}"]
    subprocess.run(command, check=True, env=os.environ | options)


def module_seed(bundle: zipfile.ZipFile, variant: dict[str, Any]) -> bytes:
    """The variant's module, with its layout in the word where the fuzz target looks for one."""
    code = bundle.read(variant["module"])
    layout = len(variant["bindings"]), len(variant["arguments"]), variant["workgroup_size"][0]
    return code[:8] + struct.pack("<BBH", *layout) + code[12:]


def seeds() -> list[bytes]:
    """Small inputs of each kind that the readers accept."""
    manifest = json.loads((ROOT / "test" / "runtime" / "shaders" / "manifest.json").read_bytes())
    with zipfile.ZipFile(ROOT / "test" / "python" / "data" / "format_v1.vkpack") as real:
        compiled = json.loads(real.read("manifest.json"))["entries"]
        modules = [module_seed(real, variant) for variant in compiled[0]["variants"]]
    entries = manifest["entries"] + compiled
    found = [b"cdiv(M, 8) * -min(N, 3) // 2 % K", b"not 0 < stride(x, 1) <= offset(x) or True"]
    groups = [[entry] for entry in entries] + [json.loads((PROJECT / "op_seed.json").read_bytes())]
    found += (json.dumps(manifest | {"entries": group}).encode() for group in groups)
    small = entries[0] | {"variants": entries[0]["variants"][:1]}
    for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        with zipfile.ZipFile(stream := io.BytesIO(), "w", method) as archive:
            archive.writestr("manifest.json", json.dumps(manifest | {"entries": [small]}))
            code = struct.pack("<6I", 0x07230203, 0x10300, 0, 1, 0, 0x10000)
            archive.writestr(small["variants"][0]["module"], code)
        found.append(stream.getvalue())
    for array in (np.ones((2, 3), ">f4", order="F"), np.zeros((0, 2), bool), np.array(7)):
        np.save(stream := io.BytesIO(), array)
        found.append(stream.getvalue())
    return found + modules


def fuzz(seconds: int) -> None:
    folder = build("address,undefined", "iron-fuzz-readers")
    with tempfile.TemporaryDirectory() as corpus:
        for index, seed in enumerate(seeds()):
            Path(corpus, str(index)).write_bytes(seed)
        limits = [
            f"-max_total_time={seconds}",
            "-max_len=8192",
            "-timeout=20",
            "-malloc_limit_mb=128",
        ]
        reports = ["-verbosity=0", "-print_funcs=0", "-print_final_stats=1"]
        fuzzer = folder / "bin" / "iron-fuzz-readers"
        subprocess.run(
            [fuzzer, *limits, *reports, f"-artifact_prefix={folder}/", corpus], check=True
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lane", choices=["asan", "tsan", "fuzz"])
    parser.add_argument("--seconds", type=int, default=10, help="how long to fuzz")
    arguments = parser.parse_args()
    try:
        if arguments.lane == "asan":
            run_tests("address,undefined", "*")
        elif arguments.lane == "tsan":
            run_tests("thread", "*Thread*")
        else:
            fuzz(arguments.seconds)
    except subprocess.CalledProcessError:
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
