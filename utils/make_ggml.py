"""Builds the ggml back end into build/lib. Start it as `utils/run ggml SOURCE`."""

import argparse
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from checkout import BUILD, ROOT, job_count

PLUGIN = BUILD / "lib" / "libggml-iron.so"
BUNDLE = PLUGIN.with_name("ggml-iron.vkpack")

_KERNELS = ROOT / "tools" / "ggml-iron" / "kernels" / "bundle.py"
_MOST_COMPILES = 20000


def make_plugin(source: Path) -> None:
    setting = f"-DIRON_GGML_SOURCE={source.resolve()}"
    subprocess.run(["cmake", setting, BUILD], stdout=subprocess.DEVNULL, check=True)
    subprocess.run(["cmake", "--build", BUILD, "--target", "ggml-iron"], check=True)


def make_bundle(output: Path, targets: Sequence[str], types: Sequence[str] = ()) -> None:
    command: list[str | Path] = ["iron", "build", _KERNELS, "-o", output, "--pack-modules"]
    command += [f"--max-compiles={_MOST_COMPILES}", f"--jobs={job_count()}"]
    command += [f"--target={target}" for target in targets]
    subprocess.run(command, env=os.environ | {"IRON_GGML_TYPES": ",".join(types)}, check=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="utils/run ggml", description="Build the ggml back end.")
    add = parser.add_argument
    add("source", type=Path, help="ggml's source folder, such as llama.cpp/ggml")
    add("--target", action="append", help="as for iron build; the default is vulkan")
    add("--type", action="append", default=[], help="build only this quantised type, such as q4_k")
    options = parser.parse_args()
    try:
        make_plugin(options.source)
        make_bundle(BUNDLE, options.target or ["vulkan"], options.type)
    except subprocess.CalledProcessError as error:
        return error.returncode
    print(PLUGIN)
    return 0


if __name__ == "__main__":
    sys.exit(main())
