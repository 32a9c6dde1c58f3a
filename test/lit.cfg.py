"""lit's settings. lit supplies `config`."""

import os
from pathlib import Path

import lit.formats

config.name = "Iron"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.excludes = ["Inputs", "python", "runtime"]
config.test_source_root = str(Path(__file__).parent)
config.test_exec_root = str(Path(config.iron_build_dir, "test"))
config.substitutions.append(("%inputs", str(Path(__file__).parent / "Inputs")))
config.environment["PATH"] = os.pathsep.join(
    [str(Path(config.iron_build_dir, "bin")), os.environ["PATH"]]
)
