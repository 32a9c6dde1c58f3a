"""Builds the wheel into dist/ from the objects in build/. Start it as `utils/run wheel`."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from scikit_build_core.build import build_wheel

from checkout import BUILD, ROOT


@contextlib.contextmanager
def keeping_install_prefix() -> Iterator[None]:
    """scikit-build-core would leave `cmake --install build` aimed at its temporary folder."""
    cache = (BUILD / "CMakeCache.txt").read_text().splitlines()
    prefix = next(line for line in cache if line.startswith("CMAKE_INSTALL_PREFIX:"))
    try:
        yield
    finally:
        subprocess.run(["cmake", f"-D{prefix}", BUILD], stdout=subprocess.DEVNULL, check=True)


def make_wheel(folder: Path) -> Path:
    """The wheel appears in `folder` whole or not at all."""
    os.chdir(ROOT)
    folder.mkdir(exist_ok=True)
    with keeping_install_prefix(), tempfile.TemporaryDirectory(dir=folder) as partial:
        name = build_wheel(partial, {"build-dir": str(BUILD)})
        return Path(partial, name).replace(folder / name)


if __name__ == "__main__":
    print(make_wheel(ROOT / "dist"))
