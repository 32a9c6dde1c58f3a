"""`@iron.cases`: a kernel's reference, and the calls to test and to time."""

import contextlib
import dataclasses
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from .._core.axes import Dim
from .._core.cases import Case, Cases, Tolerance
from .._core.dtypes import DType
from .._core.errors import ArgumentError, CompileError, shown
from .._core.precision import without_precision
from .._core.source import running_span
from .case import completed, names_of
from .kernel import Kernel


def cases[K: Kernel](
    reference: Callable[..., Any],
    *,
    tests: Iterable[Case] = (),
    benchmarks: Iterable[Case] = (),
    inputs: Callable[..., Mapping[str, object]] | None = None,
    tolerance: Tolerance | Callable[..., Tolerance] = None,
    independent: Iterable[Dim] = (),
) -> Callable[[K], K]:
    """Gives a kernel or an op the cases that `iron test`, `iron bench` and `iron tune` run.

    A case is a dict of dimensions, dtype variables, consts, scalars and optional tensors (True or
    False). `reference` takes the inputs by name, with floats in f64, and returns the outputs.
    `inputs(rng, **case)` returns the arguments that must not be plain random data.

    An element may be off by `tolerance` times the sum of its size and its tensor's typical size.
    That is a number, a dict by the output's dtype, or a function of the case that returns either.
    Along each `independent` dimension, an output needs only the inputs at the same index, so a
    large result can be checked at a sample of indices.
    """
    with _blaming_author():
        if isinstance(reference, Kernel) or not callable(reference):
            raise ArgumentError("iron.cases takes a NumPy function first, then tests=[...]")
        if inputs is not None and not callable(inputs):
            raise ArgumentError(f"inputs must be a function, not {shown(inputs)}")
        if not callable(tolerance):
            check_tolerance(tolerance)
        listed = _listed("tests", tests), _listed("benchmarks", benchmarks)
        is_list = isinstance(independent, Iterable) and not isinstance(independent, str)
        names = tuple(map(str, independent if is_list else [independent]))
        declared = Cases(reference, *listed, inputs, tolerance, names)

    def attach(kernel: K) -> K:
        with _blaming_author():
            if not isinstance(kernel, Kernel):
                raise ArgumentError("@iron.cases goes above @iron.kernel or @iron.op")
            for case in (*declared.tests, *declared.benchmarks):
                completed(kernel, case)
            for name in names:
                if name not in kernel._definition.signature.dims:
                    raise ArgumentError(f"{kernel._name} has no dimension {name}")
        kernel._cases = declared
        return kernel

    return attach


@contextlib.contextmanager
def _blaming_author() -> Iterator[None]:
    try:
        yield
    except ArgumentError as error:
        # Between here and the author are the context manager and the function that entered it.
        raise CompileError(str(error))._at(*running_span(sys._getframe(3))) from None


def _listed(role: str, given: Iterable[Case]) -> tuple[Case, ...]:
    found = tuple(given) if isinstance(given, Iterable) else (given,)
    if not all(isinstance(case, Mapping) for case in found):
        raise ArgumentError(f"{role} must be a list of dicts, such as [dict(M=33, N=17)]")
    return found


def check_tolerance(tolerance: object) -> None:
    by_dtype = tolerance if isinstance(tolerance, Mapping) else {}
    values = by_dtype.values() if tolerance is None or tolerance is by_dtype else [tolerance]
    if not all(isinstance(dtype, DType) for dtype in by_dtype) or not all(
        isinstance(value, int | float) and value >= 0 for value in values
    ):
        raise ArgumentError(
            f"a tolerance is a number from 0, or a dict of them by dtype, not {shown(tolerance)}"
        )


def cases_of(kernel: Kernel) -> Cases | None:
    """None if it has none. An export keeps the cases that it still takes."""
    if (declared := kernel._cases) is None:
        return None

    def taken(listed: Iterable[Case]) -> Iterator[Case]:
        for case in listed:
            with contextlib.suppress(ArgumentError):
                completed(kernel, case)
                yield case

    return dataclasses.replace(
        declared, tests=(*taken(declared.tests),), benchmarks=(*taken(declared.benchmarks),)
    )


def shaped(kernel: Kernel, shape: Case) -> Case:
    """A case from the command line. Sizes and scalars that it lacks are its first benchmark's."""
    signature, declared = kernel._definition.signature, cases_of(kernel)
    first = next(iter(declared.benchmarks + declared.tests), {}) if declared else {}
    completed(kernel, shape)
    first = without_precision(first)
    filled = {n: v for n, v in first.items() if n not in signature.options} | dict(shape)
    return {name: filled[name] for name in names_of(signature) if name in filled}
