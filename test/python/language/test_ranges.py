"""A range makes Python's iterations, whatever its bounds."""

import itertools

import numpy as np
import pytest

import iron
from iron._core.dtypes import from_numpy
from lanes import PLAIN, on

N = iron.dim("N")
LOW, HIGH = -(2**31), 2**31 - 1
MOST = 6


def outcome(values):
    """The number of iterations up to `MOST`, and the bits of the last counter."""
    taken = list(itertools.islice(values, MOST))
    return [len(taken), taken[-1] % 2**64 if taken else 0]


@iron.func
def walk(values, y, leaves):
    count, last = 0, iron.zeros((), iron.u64)
    for value in values:
        count += 1
        last = value.astype(iron.u64)
        if leaves == "break" and count == MOST:
            break
        if leaves == "return":
            if count < MOST:
                continue
            y[0], y[1] = count.astype(iron.u64), last
            return
    y[0], y[1] = iron.full((), count).astype(iron.u64), last


def edges(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return sorted({low, low + 3, 0, 5, high // 2 + 2, high - 2, high})


@pytest.mark.parametrize("interpret", ["0", "1"])
@pytest.mark.parametrize(
    ("dtypes", "threads"),
    [
        ((np.int32, np.int32, np.int32), None),
        ((np.uint32, np.uint32, np.int64), 1),
        ((np.int64, np.int64, np.int64), 1),
        ((np.uint64, np.uint32, np.uint64), None),
        ((np.int32, np.uint32, np.int8), None),
    ],
)
def test_run_time_bounds(dtypes, threads, interpret, monkeypatch):
    A, B, C = (from_numpy(np.dtype(dtype)) for dtype in dtypes)

    @iron.kernel(threads=threads)
    def count(
        starts: iron.In[A, N],
        stops: iron.In[B, N],
        steps: iron.In[C, N],
        is_short: iron.In[iron.bool, N],
        y: iron.InOut[iron.u64, N, 5, 2],
    ):
        i = iron.grid(N)
        values = range(starts[i], stops[i], steps[i])
        walk(values, y[i, 0], "break")
        walk(reversed(values), y[i, 1], "return")
        walk(range(starts[i], stops[i], 2**30), y[i, 2], "break")
        walk(range(starts[i], stops[i], -(2**31)), y[i, 3], "break")
        if is_short[i]:
            walk(values, y[i, 4], None)

    monkeypatch.setenv("IRON_INTERPRET", interpret)
    steps = {*edges(dtypes[2]), 1, np.iinfo(dtypes[2]).min // 3}
    cases = list(itertools.product(edges(dtypes[0]), edges(dtypes[1]), sorted(steps)))
    cases = cases[:: 7 if interpret == "1" else 1]
    spans = [range(*case) if case[2] else range(0) for case in cases]
    is_short = [not span[MOST:] for span in spans]
    y = np.zeros((len(cases), 5, 2), np.uint64)
    count(*map(np.array, zip(*cases, strict=True), dtypes), np.array(is_short), y)
    for case, span, short, found in zip(cases, spans, is_short, y.tolist(), strict=True):
        fixed = range(*case[:2], 2**30), range(*case[:2], -(2**31))
        assert found == [*map(outcome, (span, span[::-1], *fixed, span if short else ()))], case


CONSTANT = (
    (-2 * 10**9, 2 * 10**9, 10**9),
    (2 * 10**9, -2 * 10**9, 10**9),
    (HIGH, LOW, -(10**9)),
    (HIGH - 2, HIGH + 1, 1),
    (LOW + 2, LOW - 1, -1),
    (2**32, 2**32 + 5, 1),
    (2**63, 2**64, 2**62),
    (3, 9, 2**70),
)


@pytest.mark.parametrize("interpret", ["0", "1"])
def test_constant_bounds(interpret, monkeypatch):
    @iron.kernel
    def count(y: iron.Out[iron.u64, len(CONSTANT) + 1, 2, 2]):
        for i, bounds in enumerate(CONSTANT):
            walk(range(*bounds), y[i, 0], None)
            walk(reversed(range(*bounds)), y[i, 1], None)
        end = iron.full((), 2 * 10**9)  # A constant only to the compiler.
        walk(range(-end, end, 10**9), y[len(CONSTANT), 0], None)
        walk(range(end, -end, 10**9), y[len(CONSTANT), 1], None)

    monkeypatch.setenv("IRON_INTERPRET", interpret)
    expected = [[outcome(range(*b)), outcome(range(*b)[::-1])] for b in CONSTANT]
    assert count().tolist() == [*expected, [outcome(range(*b)) for b in CONSTANT[:2]]]


@on(PLAIN)
@pytest.mark.parametrize("depth", [1, 2])
def test_prefetched_loops(lane, depth):
    @iron.kernel
    def total(x: iron.In[iron.i32, N], start: iron.i32, stop: iron.i32, y: iron.Out[iron.i32, 4]):
        sums = iron.zeros(4, iron.i32)
        for k in range(start, stop, 2**30):
            sums += iron.load(x, k, 4, pad=1)
        for k in range(stop, start, -(2**29)):
            sums += iron.load(x, k, 4, pad=100)
        iron.store(y, 0, sums)

    kernel = total._override({"prefetch": "all", "pipeline_depth": depth})
    assert kernel(np.full(4, 50, np.int32), LOW, HIGH).tolist() == [853, 803, 803, 803]


def test_bounds_that_no_dtype_holds():
    @iron.kernel
    def mixed(start: iron.i32, stop: iron.u64, y: iron.Out[iron.i32, 1]):
        for _ in range(start, stop):
            y[0] = 1

    with pytest.raises(iron.CompileError, match="no integer dtype holds both bounds"):
        mixed(0, 1)
