"""Checks that a wheel needs nothing from the environment, and runs it in a clean venv.

Start it under utils/run, after `utils/run wheel`.
"""

import argparse
import importlib.metadata
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from checkout import ROOT
from portability import link_problems

MOST_BYTES = 20_000_000
MATMUL = str(ROOT / "examples" / "01_matmul.py")
VECTOR_ADD = str(ROOT / "examples" / "02_vector_add.py")

EXERCISE = """
import runpy, sys
import numpy as np
import iron, iron.ops

rng = np.random.default_rng(0)
x, w = (rng.integers(-8, 8, shape).astype(np.float32) for shape in ((33, 47), (29, 47)))
np.testing.assert_array_equal(runpy.run_path(sys.argv[1])["linear"](x, w), x @ w.T)
np.testing.assert_array_equal(iron.ops.linear(x, w), x @ w.T)
np.save("x.npy", x)
np.save("w.npy", w)

mapped = {line.split(maxsplit=5)[-1].strip() for line in open("/proc/self/maps")}
for name in ("iron/_ironrt", "iron/_compiler", "libminizip", "libdeflate", "libSPIRV-Tools-shared"):
    assert any(name in path and path.startswith(sys.prefix) for path in mapped), name
"""

COMPARE = """
import numpy as np
np.testing.assert_array_equal(np.load("y.npy"), np.load("x.npy") @ np.load("w.npy").T)
"""


def content_problems(wheel: Path) -> list[str]:
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
    sources = (path for path in (ROOT / "python" / "iron").rglob("*") if path.is_file())
    wanted = {str(path.relative_to(ROOT / "python")) for path in sources if path.suffix != ".pyc"}
    problems = [f"{wheel.name} lacks {name}" for name in sorted(wanted - names)]
    if (size := wheel.stat().st_size) >= MOST_BYTES:
        problems.append(f"{wheel.name} is {size:,} bytes, and must be under {MOST_BYTES:,}")
    return problems


def audit(wheel: Path, folder: Path) -> list[str]:
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if archive.read(name).startswith(b"\x7fELF")]
        binaries = [Path(archive.extract(name, folder)) for name in names]
    carried = {binary.name for binary in binaries}
    return [problem for binary in binaries for problem in link_problems(binary, carried)]


def install(wheel: Path, venv: Path, python: str | None, environment: dict[str, str]) -> None:
    subprocess.run(
        [python or sys.executable, "-m", "venv", "--without-pip", venv], env=environment, check=True
    )
    pip = [sys.executable, "-m", "pip", "--python", str(venv), "install", "--quiet", str(wheel)]
    subprocess.run(
        pip if python else [*pip, "--no-deps", "--no-index"], env=environment, check=True
    )
    if not python:
        # Borrowing these keeps the check off the network.
        packages = next(venv.glob("lib/python*/site-packages"))
        for name in ("numpy", "ml_dtypes", "rich"):
            (packages / name).symlink_to(
                str(importlib.metadata.distribution(name).locate_file(name))
            )


def exercise_without_driver(venv: Path, environment: dict[str, str]) -> list[str]:
    """Leaves matmul.vkpack in the venv."""
    environment = {**environment, "IRON_DEBUG_LOADER": str(venv / "no-loader.so")}
    python, iron = venv / "bin" / "python", venv / "bin" / "iron"
    build: list[str | Path] = [iron, "build", MATMUL, "-o", "matmul.vkpack", "--target", "floor"]
    subprocess.run(build, cwd=venv, env=environment, check=True)
    interpreting = {**environment, "IRON_INTERPRET": "1"}
    subprocess.run([python, VECTOR_ADD], cwd=venv, env=interpreting, check=True)

    problems = []
    commands: list[list[str | Path]] = [[iron, "devices"], [python, VECTOR_ADD]]
    for command in commands:
        result = subprocess.run(command, cwd=venv, env=environment, capture_output=True, text=True)
        if result.returncode != 1 or "install your GPU's" not in result.stderr:
            problems.append(f"{command[1]} does not say how to get a driver:\n{result.stderr}")
    return problems


def exercise(venv: Path, environment: dict[str, str], is_own_python: bool) -> None:
    # The environment's lavapipe, with the libstdc++ it needs, stands in for a driver.
    libstdcxx = f"{sys.prefix}/lib/libstdc++.so.6"
    # The package finds this by itself, on the environment's Python.
    loader = f"{sys.prefix}/lib/libvulkan.so.1"
    for program, *arguments in (
        ["iron", "devices"],
        ["python", "-c", EXERCISE, MATMUL],
        ["iron-run", "matmul.vkpack", "linear", "x=x.npy", "w=w.npy", "y=y.npy"],
        ["python", "-c", COMPARE],
    ):
        preloaded = [libstdcxx] if is_own_python and program != "iron-run" else [libstdcxx, loader]
        settings = {**environment, "LD_PRELOAD": ":".join(preloaded)}
        subprocess.run([venv / "bin" / program, *arguments], cwd=venv, env=settings, check=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", nargs="?", type=Path, help="default: the newest in dist/")
    parser.add_argument("--python", help="a Python 3.12 from outside the environment to run it on")
    options = parser.parse_args()
    wheel = options.wheel or max(ROOT.glob("dist/*.whl"), key=os.path.getmtime, default=None)
    if wheel is None:
        parser.error("dist/ has no wheel; make one with `utils/run wheel`")

    hidden = ("PYTHONPATH", "LD_LIBRARY_PATH")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    environment["PATH"] = os.defpath
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        environment |= {"IRON_CACHE_DIR": str(folder / "cache"), "IRON_VALIDATE": "1"}
        problems = content_problems(wheel) + audit(wheel, folder / "unpacked")
        try:
            install(wheel, folder / "venv", options.python, environment)
            problems += exercise_without_driver(folder / "venv", environment)
            exercise(folder / "venv", environment, is_own_python=not options.python)
        except subprocess.CalledProcessError as error:
            problems.append(f"{error.cmd[0]} exited with status {error.returncode}")
    if problems:
        print(*problems, sep="\n", file=sys.stderr)
        return 1
    print(f"{wheel.name} stands alone")
    return 0


if __name__ == "__main__":
    sys.exit(main())
