"""The device's ceilings: the best rates that small kernels, made for nothing else, reach on it."""

import functools
import math
from typing import Any

import numpy as np

from ..._core.dtypes import DType, f32, i32
from ..._core.errors import CompileError
from ..._jit.kernel import Kernel
from ..._runtime.array import HostArray, upload
from ..._runtime.device import Device
from ..._runtime.timing import measure
from ..testing.arguments import poisoned, random_array
from ..testing.check import WrongResult, check_written, error_shares, sample_indices
from . import probes

_SUM_TOLERANCE = 1e-3


class Ceilings:
    """Each is measured when first asked for."""

    def __init__(self, device: Device, warm_up: float) -> None:
        self._device, self._warm_up = device, warm_up
        self._rng = np.random.default_rng(0)
        self._is_cpu = device.info.type == "cpu"
        self.flops: dict[str, float] = {}
        """Operations a second, by the name of the units."""

    @functools.cached_property
    def bandwidth(self) -> float:
        """Bytes a second, reads and writes counted: the better of a copy and a pure read."""
        rows = 256 if self._is_cpu else 16384
        x = random_array((rows, probes.ROW), f32, self._rng)
        picks, given = sample_indices(rows), {"x": upload(x, self._device)}
        copy = self._time(probes.copy, given, poisoned(x.shape, f32), picks, x[picks])
        peaks = x[picks].max(1)
        read = self._time(probes.read, given, poisoned((rows,), f32), picks, peaks)
        return x.nbytes * max(2 / copy, 1 / read)

    def compute(self, fragments: DType | None) -> tuple[str, float]:
        """The name and rate of the matrix units for a dtype, or else of f32 arithmetic."""
        name = f"{fragments.name} fragments" if fragments else "f32 arithmetic"
        if name not in self.flops:
            self.flops[name] = self._dot_rate(fragments) if fragments else self._fma_rate()
        return name, self.flops[name]

    def _fma_rate(self) -> float:
        threads, steps = (256, 64) if self._is_cpu else (1 << 20, 256)
        x = random_array((threads, probes.CHAINS), f32, self._rng)
        picks, scale = sample_indices(threads), 1 - 2.0**-12
        power = scale ** (steps * probes.UNROLLED)
        exact = x[picks] * power + (1 - power) / (1 - scale) * 2.0**-10
        given = {"x": upload(x, self._device), "scale": scale, "shift": 2.0**-10, "steps": steps}
        seconds = self._time(probes.multiply_add, given, poisoned(x.shape, f32), picks, exact)
        return 2 * x.size * steps * probes.UNROLLED / seconds

    def _dot_rate(self, dtype: DType) -> float:
        groups, steps = (8, 16) if self._is_cpu else (2048, 128)
        rates: list[float] = []
        for side, depth in probes.DOT_TILES[:1] if self._is_cpu else probes.DOT_TILES:
            x, w = (random_array((side, depth), dtype, self._rng) for _ in range(2))
            sums = f32 if dtype.kind == "float" else i32
            exact = (steps * x.astype(np.float64) @ w.astype(np.float64).T).max(1)
            picks = sample_indices(groups)
            given = {"x": upload(x, self._device), "w": upload(w, self._device), "steps": steps}
            y, exact = poisoned((groups, side), sums), np.tile(exact, (len(picks), 1))
            try:
                seconds = self._time(probes.repeat_dot, given, y, picks, exact)
            except CompileError:
                if not rates:
                    raise
                continue  # A larger tile may not fit the device.
            rates.append(2 * math.prod([groups, steps, side, side, depth]) / seconds)
        return max(rates)

    def _time(
        self, kernel: Kernel, given: dict[str, Any], y: HostArray, rows: HostArray, exact: HostArray
    ) -> float:
        output = upload(y, self._device)
        bundle, arguments = kernel._prepare(**given, y=output)
        timing = measure(bundle, kernel._name, arguments, warm_up=self._warm_up, submissions=3)
        result = output.numpy()
        if result.dtype.kind == "f":
            check_written("y", result)
        if error_shares(result[rows], exact, _SUM_TOLERANCE).max() > 1:
            raise WrongResult(f"the probe {kernel._name} is wrong on {timing.variant}")
        return timing.seconds
