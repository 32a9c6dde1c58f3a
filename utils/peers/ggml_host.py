"""Starts Debian's programs on one GPU back end: a build of Iron's, or else ggml's Vulkan one."""

import csv
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from debian_packages import LIBRARIES, SetupError

from .debian_ggml import CPU_ALONE, WITH_VULKAN
from .ggml import launcher_for

type Case = tuple[str, str]
"""An op's name and its parameters, as test-backend-ops prints them."""


@dataclass(frozen=True)
class Host:
    root: Path
    plugin: Path | None = None

    @property
    def device(self) -> str:
        return "Iron0" if self.plugin else "Vulkan0"

    def run(self, *command: str | Path, **settings: str) -> subprocess.CompletedProcess[str]:
        folders = self.root / LIBRARIES / "llama", Path(sys.prefix, "lib")
        # Neither back end takes lavapipe unless it is named.
        own = {"IRON_DEVICE": "0", "GGML_VK_VISIBLE_DEVICES": "0"}
        inherited = {name: text for name, text in os.environ.items() if name != "GGML_BACKEND_PATH"}
        if self.plugin:
            own["GGML_BACKEND_PATH"] = str(self.plugin)
        return subprocess.run(
            [*launcher_for(self.root, *folders), *command],
            cwd=self.root / (CPU_ALONE if self.plugin else WITH_VULKAN),
            env={**inherited, **own, **settings},
            capture_output=True,
            text=True,
            errors="replace",
        )

    def program(self, name: str) -> Path:
        if not (found := [path for path in self.root.rglob(name) if os.access(path, os.X_OK)]):
            raise SetupError(f"there is no {name} under {self.root}")
        return min(found)

    def accepted(self, **settings: str) -> set[Case]:
        program = self.program("test-backend-ops")
        done = self.run(program, "support", "-b", self.device, "--output", "csv", **settings)
        rows = csv.DictReader(done.stdout.splitlines())
        cases = {(row["op_name"], row["op_params"]) for row in rows if row["supported"] == "1"}
        if not cases:
            raise SetupError(f"{self.device} accepts no case:\n{done.stderr}")
        return cases
