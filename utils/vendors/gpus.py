"""The GPUs that Mesa's shims imitate, and what their drivers call each statistic."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Figures:
    registers: int
    spills: int
    private_bytes: int
    """Memory behind spills, and behind arrays that the compiler could not keep in registers."""
    waves: int | None
    instructions: int
    width: int
    seconds: float
    """Of the processor's time, so that a busy machine does not fail the check."""


@dataclass(frozen=True)
class Driver:
    name: str
    shim: str
    model_variable: str
    registers: str
    spills: str
    instructions: str
    private_bytes: str | None = None
    waves: str | None = None
    counted_width: int | None = None
    """The width of the waves that it counts, if that is not the kernel's own."""

    def figures(self, statistics: Mapping[str, float]) -> Figures:
        """From what compile_module.c prints."""
        width = int(statistics["width"])
        counted = self.counted_width or width
        return Figures(
            registers=int(statistics[self.registers]),
            spills=int(statistics[self.spills]),
            private_bytes=int(statistics[self.private_bytes]) if self.private_bytes else 0,
            waves=int(statistics[self.waves]) * counted // width if self.waves else None,
            instructions=int(statistics[self.instructions]),
            width=width,
            seconds=statistics["seconds"],
        )


RADV = Driver(
    "radeon",
    shim="amdgpu",
    model_variable="AMDGPU_GPU_ID",
    registers="VGPRs",
    spills="Spilled VGPRs",
    instructions="Instructions",
    private_bytes="Scratch size",
    waves="Subgroups per SIMD",
    counted_width=32,
)
ANV = Driver(
    "intel",
    shim="intel",
    model_variable="INTEL_STUB_GPU_DEVICE_ID",
    registers="Max live registers",
    spills="Spills",
    instructions="Instructions",
    private_bytes="Scratch Memory Size",
)
TURNIP = Driver(
    "freedreno",
    shim="freedreno",
    model_variable="FD_GPU_ID",
    registers="Registers used",
    spills="STP Count",
    instructions="Instruction Count",
    waves="Max Waves Per Core",
)


@dataclass(frozen=True)
class Gpu:
    name: str
    driver: Driver
    model: str
    least_waves: int = 0
    """For matrix kernels."""


GPUS = {
    gpu.name: gpu
    for gpu in (
        Gpu("rdna2", RADV, "navi21", least_waves=4),
        Gpu("rdna3", RADV, "navi31", least_waves=4),
        Gpu("rdna4", RADV, "gfx1201", least_waves=4),
        Gpu("a770", ANV, "56a0"),
        Gpu("b580", ANV, "e20b"),
        Gpu("adreno750", TURNIP, "750"),
    )
}
