"""Runs Mesa's drivers on their shims, and keeps what they report."""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from debian_packages import LIBRARIES, VERSION

from .gpus import Gpu
from .install import COMPILER

_DESCRIBE = "from iron import _ironrt; print(_ironrt.list_devices()[0]['target_json'])"
_PATIENCE_SECONDS = 300


class DriverError(Exception):
    pass


@dataclass(frozen=True)
class Pipeline:
    """All that a driver's compiler is given."""

    module: bytes
    width: int
    """0 leaves it to the driver."""
    storage_buffers: int
    argument_words: int
    specializations: tuple[int, ...]

    @classmethod
    def of(cls, variant: Mapping[str, Any], module: bytes, indices: tuple[int, ...]) -> Self:
        buffers = len(variant["bindings"]) + (b"iron.table:" in module)
        width = variant["requirements"].get("subgroup_size", 0)
        return cls(module, width, buffers, len(variant["arguments"]), indices)

    def arguments(self) -> list[str]:
        numbers = self.width, self.storage_buffers, self.argument_words, *self.specializations
        return [*map(str, numbers)]


class Mesa:
    def __init__(self, root: Path) -> None:
        self._root = root
        self.version = (root / VERSION).read_text()

    def describe(self, gpu: Gpu) -> str:
        """What the runtime's selection sees of the device, as JSON."""
        return self._run(gpu, [sys.executable, "-c", _DESCRIBE]).decode().strip()

    def statistics(self, gpu: Gpu, pipeline: Pipeline) -> dict[str, float]:
        """They are kept in Mesa's own folder, so another version never gets them."""
        key = hashlib.sha256(repr(pipeline.arguments()).encode() + pipeline.module).hexdigest()
        kept = self._root / "statistics" / gpu.model / f"{key}.json"
        if not kept.exists():
            command = [str(self._root / COMPILER), *pipeline.arguments()]
            report = self._run(gpu, command, pipeline.module)
            kept.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=kept.parent, delete=False) as file:
                file.write(report)
            os.replace(file.name, kept)
        statistics: dict[str, float] = json.loads(kept.read_bytes())
        return statistics

    def _run(self, gpu: Gpu, command: list[str], given: bytes = b"") -> bytes:
        libraries, driver = self._root / LIBRARIES, gpu.driver
        # Python would find the environment's libdrm, whose calls the shims miss.
        preloaded = f"{libraries}/lib{driver.shim}_noop_drm_shim.so:{libraries}/libdrm.so.2"
        loader = [f"{libraries}/ld-linux-x86-64.so.2", "--library-path", str(libraries)]
        loader += ["--preload", preloaded]
        environment = {n: v for n, v in os.environ.items() if not n.startswith(("IRON_", "VK_"))}
        environment |= {
            "VK_DRIVER_FILES": f"{self._root}/usr/share/vulkan/icd.d/{driver.name}_icd.json",
            "VK_LOADER_LAYERS_DISABLE": "~all~",
            "MESA_SHADER_CACHE_DISABLE": "true",
            driver.model_variable: gpu.model,
        }
        try:
            done = subprocess.run(
                [*loader, *command],
                input=given,
                env=environment,
                capture_output=True,
                timeout=_PATIENCE_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise DriverError(f"the driver gave no answer in {_PATIENCE_SECONDS} s") from None
        if done.returncode:
            last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise DriverError(f"the driver ended with {done.returncode}: {last_words}")
        return done.stdout
