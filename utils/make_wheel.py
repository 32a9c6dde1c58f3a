"""Builds the wheel into dist/ from the objects in build/. Start it as `utils/run wheel`."""

import os
import tempfile
from pathlib import Path

from scikit_build_core.build import build_wheel

from checkout import BUILD, ROOT


def make_wheel(folder: Path) -> Path:
    """The wheel appears in `folder` whole or not at all."""
    os.chdir(ROOT)
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as partial:
        name = build_wheel(partial, {"build-dir": str(BUILD)})
        return Path(partial, name).replace(folder / name)


if __name__ == "__main__":
    print(make_wheel(ROOT / "dist"))
