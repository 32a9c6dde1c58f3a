"""Runs the cases of `@iron.cases` under pytest."""

import functools as _functools
from collections.abc import Callable as _Callable

import pytest as _pytest

from ._core import errors as _errors
from ._core.cases import Case as _Case
from ._jit import case as _case
from ._jit import cases as _cases
from ._jit import kernel as _kernel
from ._runtime import device as _device
from ._tools.testing import lanes as _lanes
from ._tools.testing import trial as _trial

__all__ = ["make_test"]

_open_lanes = _functools.cache(_lanes.open_lanes)


def make_test(*kernels: _kernel.Kernel) -> _Callable[..., None]:
    """`test_linear = make_test(linear)` gives pytest a test for each case, on each tier and floor.

    Tiers that the device lacks are skipped.
    """
    rows = []
    for kernel in kernels:
        if not isinstance(kernel, _kernel.Kernel):
            raise _errors.ArgumentError(f"make_test takes kernels, not {_errors.shown(kernel)}")
        if (declared := _cases.cases_of(kernel)) is None or not declared.tests:
            raise _errors.ArgumentError(f"{kernel._name} has no tests; add them with @iron.cases")
        for case in declared.tests:
            rows.append(_pytest.param(kernel, case, id=f"{kernel._name}-{_case.label(case)}"))

    @_pytest.mark.parametrize("tier", [_lanes.FLOOR, *_device.TIERS])
    @_pytest.mark.parametrize(("kernel", "case"), rows)
    def test(kernel: _kernel.Kernel, case: _Case, tier: str) -> None:
        lane = next((lane for lane in _open_lanes() if lane.name == tier), None)
        if lane is None:
            _pytest.skip(f"the device has no {tier} tier")
        outcome = _lanes.run_test(_trial.Trial(kernel, case), lane)
        if isinstance(outcome, _lanes.Skipped):
            _pytest.skip(outcome.reason)

    return test
