"""Times calls in short submissions, and keeps the device's clock up between them."""

import math
import time
from collections.abc import Collection
from concurrent.futures import Future, wait
from typing import Any

from ... import _ironrt
from ..._runtime.device import Device
from ..._runtime.launch import Bundle
from .problems import Problem

_QUICK_SECONDS, _PRECISE_SECONDS = 0.0005, 0.002
_MAX_LAUNCHES = 40
_WARM_UP_SECONDS = 0.4
_HEATER_SECONDS = 0.01
_STEADY_CLOCKS = ("cpu",)
_IDLE_SECONDS = 0.05
"""A shorter pause leaves the clock alone."""


class Stopwatch:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._heater: _ironrt.Batch | None = None
        self._last_run = -math.inf

    def time(
        self, problem: Problem, bundle: Bundle, entry: str, best: float, precise: bool
    ) -> float:
        """The seconds of one launch. `best` is a guess at them, or infinity."""
        idle = time.monotonic() - self._last_run
        if best == math.inf:
            best = self._run(self._batch(problem, bundle, entry, 1))
        if self._heater is None and self._device.info.type not in _STEADY_CLOCKS:
            launches = min(math.ceil(_HEATER_SECONDS / best), 1000)
            self._heater, idle = self._batch(problem, bundle, entry, launches), math.inf
        wanted = _PRECISE_SECONDS if precise else _QUICK_SECONDS
        launches = min(math.ceil(wanted / best), _MAX_LAUNCHES)
        batch = self._batch(problem, bundle, entry, launches)
        if self._heater and idle > _IDLE_SECONDS:
            until = time.monotonic() + min(idle, _WARM_UP_SECONDS)
            while time.monotonic() < until:
                self._run(self._heater)
        return self._run(batch) / launches

    def wait(self, futures: Collection[Future[Any]], deadline: float = math.inf) -> None:
        """Until they are done. Those that have not started by the deadline are cancelled."""
        while wait(futures, timeout=0 if self._heater else 0.02).not_done:
            if self._heater:
                self._run(self._heater)
            if time.monotonic() >= deadline:
                futures = [future for future in futures if not future.cancel()]

    def _batch(self, problem: Problem, bundle: Bundle, entry: str, launches: int) -> _ironrt.Batch:
        batch = _ironrt.Batch(self._device.handle)
        for _ in range(launches):
            batch.add(problem.call(bundle, entry, cold=True))
        return batch

    def _run(self, batch: _ironrt.Batch) -> float:
        start = time.monotonic()
        seconds = batch.run()
        self._last_run = time.monotonic()
        return max(self._last_run - start if math.isnan(seconds) else seconds, 1e-9)
