"""Checks that a wheel needs nothing from the environment, and runs it in a clean venv.

Start it under utils/run, after `utils/run wheel`.
"""

import argparse
import importlib.metadata
import os
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from checkout import ROOT

SYSTEM_LIBRARIES = re.compile(r"(lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)|ld-linux-x86-64)\.so\.\d")
# Ubuntu 22.04, Debian 12 and RHEL 9 all have these.
NEWEST_SYMBOLS = {"GLIBC": (2, 28), "GLIBCXX": (3, 4, 29), "CXXABI": (1, 3, 13)}

EXERCISE = """
import runpy, sys
import numpy as np
import iron

rng = np.random.default_rng(0)
x, w = (rng.integers(-8, 8, shape).astype(np.float32) for shape in ((33, 47), (29, 47)))
np.testing.assert_array_equal(runpy.run_path(sys.argv[1])["linear"](x, w), x @ w.T)
np.save("x.npy", x)
np.save("w.npy", w)

mapped = {line.split(maxsplit=5)[-1].strip() for line in open("/proc/self/maps")}
for name in ("iron/_runtime", "iron/_compiler", "libminiz", "libSPIRV-Tools-shared"):
    assert any(name in path and path.startswith(sys.prefix) for path in mapped), name
"""

COMPARE = """
import numpy as np
np.testing.assert_array_equal(np.load("y.npy"), np.load("x.npy") @ np.load("w.npy").T)
"""


def link_problems(binary: Path, carried: set[str]) -> list[str]:
    dump = subprocess.check_output(["llvm-readelf", "--dynamic", "-V", binary], text=True)
    problems = [
        f"needs {name}, which is neither in the wheel nor on every system"
        for name in re.findall(r"\(NEEDED\).*\[(.*)\]", dump)
        if name not in carried and not SYSTEM_LIBRARIES.fullmatch(name)
    ]
    problems += [
        f"searches {folder}, outside the wheel"
        for folders in re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", dump)
        for folder in folders.split(":")
        if not folder.startswith("$ORIGIN")
    ]
    problems += [
        f"needs {family}_{version}, which is too new"
        for family, version in re.findall(r"Name: (GLIBC|GLIBCXX|CXXABI)_([\d.]+)", dump)
        if tuple(map(int, version.split("."))) > NEWEST_SYMBOLS[family]
    ]
    return [f"{binary.name} {problem}" for problem in problems]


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
        # Borrowing these two keeps the check off the network.
        packages = next(venv.glob("lib/python*/site-packages"))
        for name in ("numpy", "ml_dtypes"):
            (packages / name).symlink_to(
                str(importlib.metadata.distribution(name).locate_file(name))
            )


def exercise(venv: Path, environment: dict[str, str]) -> None:
    # The environment's loader and lavapipe, with the libstdc++ they need, stand in for a driver.
    driver = [f"{sys.prefix}/lib/{name}" for name in ("libstdc++.so.6", "libvulkan.so.1")]
    environment = {**environment, "LD_PRELOAD": ":".join(driver), "PATH": os.defpath}
    environment.pop("LD_LIBRARY_PATH", None)
    example = str(ROOT / "examples" / "01_matmul.py")
    for program, *arguments in (
        ["iron", "devices"],
        ["python", "-c", EXERCISE, example],
        ["iron", "build", example, "-o", "matmul.vkpack", "--target", "floor"],
        ["iron-run", "matmul.vkpack", "linear", "x=x.npy", "w=w.npy", "y=y.npy"],
        ["python", "-c", COMPARE],
    ):
        subprocess.run([venv / "bin" / program, *arguments], cwd=venv, env=environment, check=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", nargs="?", type=Path, help="default: the newest in dist/")
    parser.add_argument("--python", help="a Python 3.12 from outside the environment to run it on")
    options = parser.parse_args()
    wheel = options.wheel or max(ROOT.glob("dist/*.whl"), key=os.path.getmtime, default=None)
    if wheel is None:
        parser.error("dist/ has no wheel; make one with `utils/run wheel`")

    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        environment |= {"IRON_CACHE_DIR": str(folder / "cache"), "IRON_VALIDATE": "1"}
        if problems := audit(wheel, folder / "unpacked"):
            print(*problems, sep="\n", file=sys.stderr)
            return 1
        try:
            install(wheel, folder / "venv", options.python, environment)
            exercise(folder / "venv", environment)
        except subprocess.CalledProcessError as error:
            print(f"{error.cmd[0]} exited with status {error.returncode}", file=sys.stderr)
            return 1
    print(f"{wheel.name} stands alone")
    return 0


if __name__ == "__main__":
    sys.exit(main())
