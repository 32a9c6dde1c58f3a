"""Runs a generated module's kernel on the device and on the interpreter."""

import json
import runpy
import warnings
from dataclasses import replace

import numpy as np

import iron
from iron._core.dtypes import BY_NAME
from iron._runtime.device import current_device

from .writer import INPUT_BOUND

_GUARD = 16
"""Elements around a tensor on each axis, which keep a dense one aligned."""


class Case:
    def __init__(self, path):
        module = runpy.run_path(str(path))
        self.kernel = module["kernel"]
        self._seed = module["SEED"]
        self._rng = np.random.default_rng(self._seed)
        self._scalars, self._backings, self._views = {}, {}, {}
        for name, argument in module["ARGUMENTS"].items():
            if isinstance(argument, tuple):
                self._add_tensor(name, *argument)
            else:
                self._scalars[name] = argument

    def interpret(self):
        """Every tensor afterwards, with its guard bands."""
        backings = {name: backing.copy() for name, backing in self._backings.items()}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*nothing wrote", RuntimeWarning)
            self.kernel._interpret(**self._arguments(backings))
        return backings

    def run(self):
        backings = {name: iron.asarray(backing) for name, backing in self._backings.items()}
        features = json.loads(current_device().info.target_json)["features"]
        by_address = self._seed % 5 == 0 and {"bufferDeviceAddress", "shaderInt64"} <= {*features}
        kernel = self.kernel
        if by_address:
            kernel = kernel._with(replace(kernel._definition, attributes={"by_address": True}))
        kernel(**self._arguments(backings))
        return {name: backing.numpy() for name, backing in backings.items()}

    def differences(self, expected, found):
        """A line for each tensor that differs."""
        lines = []
        for name, view in self._views.items():
            wanted, got = view(expected[name]), view(found[name])
            wrong = np.argwhere(wanted != got)
            if len(wrong):
                first = tuple(wrong[0].tolist())
                lines.append(
                    f"{len(wrong)} of the {wanted.size} elements of {name} differ; {list(first)} "
                    f"is {got[first]} on the device and {wanted[first]} in the interpreter"
                )
            elif (expected[name] != found[name]).any():
                lines.append(f"the memory around {name} has changed")
        return lines

    def _arguments(self, backings):
        return self._scalars | {name: view(backings[name]) for name, view in self._views.items()}

    def _add_tensor(self, name, dtype, shape, layout):
        stored = shape[::-1] if layout == "transposed" else shape
        key, sizes = [], []
        for axis, size in enumerate(stored):
            is_last = axis == len(stored) - 1
            step = int(self._rng.choice([1, 2, -1])) if layout == "strided" else 1
            start = _GUARD + (layout == "shifted") if is_last else 1
            end = start + size * abs(step)
            key.append(slice(start, end, step) if step > 0 else slice(end - 1, start - 1, -1))
            padding = _GUARD + -end % _GUARD + (layout == "shifted") if is_last else 1
            sizes.append(end + padding)
        low, high = (0, 1) if dtype == "bool" else (-INPUT_BOUND * (dtype[0] != "u"), INPUT_BOUND)
        self._backings[name] = self._rng.integers(low, high + 1, sizes).astype(BY_NAME[dtype].numpy)
        self._views[name] = lambda a: a[tuple(key)].T if layout == "transposed" else a[tuple(key)]
