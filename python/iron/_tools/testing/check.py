"""Compares a call's outputs with its reference's."""

import math
from collections.abc import Mapping
from typing import Any

import ml_dtypes
import numpy as np

from ..._core import dtypes
from ..._core.annotations import In, Out
from ..._core.axes import Batch
from ..._core.cases import Case, Cases
from ..._core.errors import ArgumentError, Error
from ..._core.precision import precision_in
from ..._jit.case import call_with, completed
from ..._jit.cases import check_tolerance
from ..._jit.kernel import Kernel
from ..._runtime.array import HostArray
from .arguments import DrawnWeights, poisoned

TOLERANCES = {dtypes.f32: 5e-5, dtypes.f16: 2.0**-10, dtypes.bf16: 2.0**-7}
"""Enough for f32 sums and one rounding, but not for narrower sums. Integers must be exact."""
FAST_TOLERANCE = 2.0**-5
"""Enough for the longest f16 sum."""

_SAMPLES = 192


class WrongResult(Error):
    """A kernel's outputs are not its reference's, or it wrote where it must not."""


class Expected:
    """What the reference makes of some arguments. It is worked out once, for any number of runs.

    With `sampled`, that is only at some indices of each long independent dimension.
    """

    def __init__(
        self, kernel: Kernel, case: Case, arguments: Mapping[str, Any], *, sampled: bool = False
    ) -> None:
        if (declared := kernel._cases) is None:
            raise ArgumentError(f"{kernel._name} has no reference; give it one with @iron.cases")
        self._tensors = kernel._definition.signature.tensors
        case = completed(kernel, case)
        self._picks = _picks(declared, case) if sampled else {}
        given = declared.tolerance
        self._tolerance = call_with(given, case) if callable(given) else given
        check_tolerance(self._tolerance)
        self._is_fast = bool(precision_in(case))

        self.outputs = [
            name for name, t in self._tensors.items() if name in arguments and not isinstance(t, In)
        ]
        values = {**case, **arguments, **{dim: len(pick) for dim, pick in self._picks.items()}}
        for name, tensor in self._tensors.items():
            if isinstance(tensor, Out):
                values.pop(name, None)
            else:
                values[name] = self._exact(name, arguments[name]) if name in arguments else None
        self._values = self._named(call_with(declared.reference, values))

    def check(self, results: Mapping[str, HostArray]) -> float:
        """The largest error as a share of the tolerance. Raises WrongResult if that is over 1."""
        return max((self._check(name, results[name]) for name in self.outputs), default=0.0)

    def _exact(self, name: str, tensor: Any) -> HostArray:
        array = tensor.values if isinstance(tensor, DrawnWeights) else np.asarray(tensor)
        array = self._sample(name, array)
        return array.astype(array.dtype if array.dtype.kind in "iub" else np.float64)

    def _axes(self, name: str) -> dict[int, HostArray]:
        """The sampled axes of a tensor, counted from its end, with their indices."""
        shape = self._tensors[name].shape
        names = (str(axis._dim if isinstance(axis, Batch) else axis) for axis in shape)
        return {i: self._picks[n] for i, n in enumerate(names, -len(shape)) if n in self._picks}

    def _sample(self, name: str, array: HostArray) -> HostArray:
        for axis, indices in self._axes(name).items():
            array = array.take(indices, axis)
        return array

    def _named(self, returned: object) -> dict[str, HostArray]:
        if not isinstance(returned, Mapping):
            parts = returned if isinstance(returned, tuple) else (returned,)
            fits = returned is not None and len(parts) == len(self.outputs)
            returned = dict(zip(self.outputs, parts, strict=True)) if fits else {}
        if not returned.keys() >= set(self.outputs):
            raise ArgumentError(f"the reference must return {', '.join(self.outputs)}")
        return {name: np.asarray(returned[name]) for name in self.outputs}

    def _check(self, name: str, whole: HostArray) -> float:
        result, expected = self._sample(name, whole), self._values[name]
        if result.shape != expected.shape:
            raise ArgumentError(
                f"the reference gives {name} the shape {expected.shape}, not {result.shape}"
            )
        dtype = dtypes.from_numpy(whole.dtype)
        given = self._tolerance
        tolerance = given.get(dtype) if isinstance(given, Mapping) else given
        if self._is_fast and dtype.kind == "float":
            tolerance = max(tolerance or 0.0, FAST_TOLERANCE)
        shares = error_shares(result, expected, tolerance)
        if wrong := np.count_nonzero(shares > 1):
            at = np.unravel_index(shares.argmax(), shares.shape)
            place = [int(index) for index in at]
            for axis, indices in self._axes(name).items():
                place[axis] = int(indices[place[axis]])
            is_poison = result[at].tobytes() == poisoned((), dtype).tobytes()
            note = " (never written?)" if is_poison and dtype.kind != "bool" else ""
            raise WrongResult(
                f"{name}{place} is {result[at]}{note}, but the reference gives {expected[at]}; "
                f"{wrong:,} of {result.size:,} elements are wrong"
            )
        if result.size < whole.size and dtype.kind == "float" and not np.isnan(expected).any():
            check_written(name, whole)
        return float(shares.max(initial=0))


def _picks(declared: Cases, case: Case) -> dict[str, HostArray]:
    return {
        name: sample_indices(size)
        for name in declared.independent
        if isinstance(size := case.get(name), int) and size > _SAMPLES
    }


def sample_indices(size: int, count: int = _SAMPLES) -> HostArray:
    """Both ends, and one index from each of `count` equal stretches."""
    spread = (np.arange(count) + np.random.default_rng(size).random(count)) * size / count
    return np.unique([0, size - 1, *spread.astype(np.int64)])


def check_written(name: str, floats: HostArray) -> None:
    """Looks for NaNs by their bits, since NumPy is slow with 16-bit floats."""
    bits = np.dtype(f"u{floats.itemsize}")
    sizes = floats.view(bits) & bits.type(np.iinfo(bits).max >> 1)
    if sizes.max(initial=0) > np.array(math.inf, floats.dtype).view(bits):
        place = [int(index) for index in np.unravel_index(sizes.argmax(), sizes.shape)]
        raise WrongResult(f"{name}{place} is nan (never written?)")


def error_shares(result: HostArray, expected: HostArray, tolerance: float | None) -> HostArray:
    """Each element's error over what is allowed. None stands for the dtype's own tolerance."""
    dtype = dtypes.from_numpy(result.dtype)
    tolerance = TOLERANCES.get(dtype, 0.0) if tolerance is None else tolerance
    if dtype.kind != "float" and not tolerance:
        return np.where(result == expected, 0.0, math.inf)
    with np.errstate(all="ignore"):
        got, exact = result.astype(np.float64), expected.astype(np.float64)
        finite = np.isfinite(exact)
        typical = math.sqrt(np.square(exact[finite]).mean()) if finite.any() else 0.0
        shares = abs(got - exact) / (tolerance * (abs(exact) + typical))
        agrees = (got == exact) | (np.isnan(got) & np.isnan(exact))
        if dtype.kind == "float":
            # Below the normal range a device may round or flush, and above it gives infinity.
            limits = ml_dtypes.finfo(result.dtype)
            agrees |= (got == 0) & (abs(exact) < float(limits.smallest_normal))
            agrees |= abs(got - exact) <= float(limits.smallest_subnormal)
            is_rounded = got == exact.astype(result.dtype).astype(np.float64)
            agrees |= is_rounded & ~(shares <= 1)
    return np.where(agrees, 0.0, np.where(np.isnan(shares), math.inf, shares))
