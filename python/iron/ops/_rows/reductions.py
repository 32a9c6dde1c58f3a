"""Sums, running sums and argmax along the last axis."""

import math

from ... import _api as iron
from ..._core.axes import MAX_INDEX
from ..._core.dtypes import DType
from .._common import FLOATS, T, Tile
from .along import op_along_axis
from .sharing import NUMBER, has_ragged_rows, in_place, read, tile_of, width_for, write

M, N, S = iron.dims("M N S")
TOTAL = iron.dtype_var("out_dtype", *FLOATS, iron.i32, default=NUMBER)
WIDE = iron.dtype_var("A", iron.f32, iron.i32)

WIDTHS = (16, 256, 2048)
Width = iron.Const[*WIDTHS]
_MAX_PARTS = 256
_ENOUGH_WORKGROUPS = 1024
_LONGEST_WHOLE = 16384


@iron.func
def part_count(rows: int, length: int) -> int:
    """A few long rows are cut in parts, so that they fill the device."""
    parts = min(_ENOUGH_WORKGROUPS // max(rows, 1), iron.cdiv(length, WIDTHS[-1]), _MAX_PARTS)
    return parts * (length > _LONGEST_WHOLE)


@iron.func
def share(
    rows: Tile, length: Tile, parts: Tile, shape: tuple[int, int]
) -> tuple[Tile, Tile, Tile, Tile]:
    """This workgroup's first row, its part, and the columns where that starts and ends."""
    part, i = iron.grid(parts, iron.cdiv(rows, shape[0]))
    span = iron.cdiv(iron.cdiv(length, shape[1]), parts) * shape[1]
    return i * shape[0], part, part * span, iron.minimum(part * span + span, length)


def wide(dtype: DType) -> DType:
    return iron.f32 if dtype.kind == "float" else dtype


@iron.kernel
def sum_parts(x: iron.In[NUMBER, M, N], width: Width, out: iron.Out[TOTAL, M, S]) -> None:
    shape = tile_of(width)
    row, part, first, end = share(M, N, S, shape)
    iron.cost(flops=M * N, bytes=M * N * x.dtype.bits // 8)
    sums = iron.zeros(shape, wide(x.dtype))
    for start in range(first, end, width):
        sums += read(x, (row, start), shape)
    write(out, (row, part), sums.sum(axis=1, keepdims=True))


@iron.cases(
    lambda x: x.sum(axis=-1),
    tests=[{"M": (2, 19), "N": 77}, {"M": 2, "N": 20001}],
    benchmarks=[{"T": iron.f32, "M": 16384, "N": 4096}, {"T": iron.f32, "M": 1, "N": 2**24}],
)
@op_along_axis
def sum(x: iron.In[NUMBER, iron.batch(M), N], out: iron.Out[TOTAL, iron.batch(M)]) -> None:
    """The sums along the last axis."""
    iron.require(x.dtype.kind == out.dtype.kind, "x and out must both be floats, or both i32")
    parts = part_count(M, N)
    if parts > 1:
        sums = iron.scratch((M, parts), wide(x.dtype))
        sum_parts(x, WIDTHS[-1], out=sums)
        sum_parts(sums, _MAX_PARTS, out=out[:, None])
    else:
        sum_parts(x, width_for(N, WIDTHS), out=out[:, None])


@iron.kernel
def cumsum_parts(
    x: iron.In[NUMBER, M, N], width: iron.Const[*WIDTHS[:-1]], out: iron.Out[NUMBER, M, N]
) -> None:
    """For rows so short that several share a workgroup."""
    in_place(out, x)
    shape = tile_of(width)
    corner = iron.grid(iron.cdiv(M, shape[0])) * shape[0], 0
    iron.cost(flops=M * N, bytes=M * N * x.dtype.bits // 4)
    write(out, corner, read(x, corner, shape).cumsum(axis=1))


@iron.func
def _scanned_in_group(runs: tuple[Tile, ...]) -> tuple[tuple[Tile, ...], Tile]:
    """The running sums through each of the runs in turn, across a SIMD group; and the total."""
    scanned: tuple[Tile, ...] = ()
    lane, total = iron.simd_lane(), iron.zeros((), runs[0].dtype)
    for run in runs:
        own = run[0]
        for place in tuple(range(1, run.shape[0])):
            own += run[place]
            run = iron.where(iron.arange(run.shape[0]) == place, own, run)
        # Taking `own` from `so_far` would turn an infinity into NaN for earlier elements.
        so_far = iron.simd_scan(own)
        before = iron.where(lane > 0, iron.simd_broadcast(so_far, lane - 1), 0)
        scanned += (run + (total + before),)
        total += iron.simd_broadcast(so_far, iron.simd_size() - 1)
    return scanned, total


@iron.kernel(threads=128)
def cumsum_runs(
    x: iron.In[NUMBER, M, N],
    sums: iron.In[WIDE, M, S] | None,
    length: iron.Const[4, 1],
    out: iron.Out[NUMBER, M, N],
    ELEMENTS: iron.Tune[16, 8],
) -> None:
    """A thread holds runs of `length`. `sums` has the total of each part of a row."""
    in_place(out, x)
    row, part, first, end = share(M, N, 1 if sums is None else S, (1, WIDTHS[-1]))
    iron.cost(flops=M * N, bytes=M * N * x.dtype.bits // 4)
    lanes, lane, group = iron.simd_size(), iron.simd_lane(), iron.simd_id()
    totals = iron.threadgroup_alloc((iron.lsize(),), wide(x.dtype))
    carry = iron.zeros((), wide(x.dtype))
    if sums is not None:
        for earlier in range(lane, part, lanes):
            carry += sums[row, earlier]
        carry = iron.simd_sum(carry)
    # Each run takes a scan, and more than 8 at once spill on Adreno.
    held = min(ELEMENTS, 8 * length)
    for start in range(first, end, iron.lsize() * held):
        runs: tuple[Tile, ...] = ()
        column = start + group * lanes * held + lane * length
        for index in tuple(range(held // length)):
            runs += (read(x[row], (column + index * lanes * length,), (length,)),)
        scanned, total = _scanned_in_group(runs)
        if lane == 0:
            totals[group] = total
        iron.barrier()
        before = carry
        for other in range(iron.lsize() // lanes):
            before = iron.where(other == group, carry, before)
            carry += totals[other]
        iron.barrier()
        for index, run in enumerate(scanned):
            write(out[row], (column + index * lanes * length,), run + before)


@iron.cases(
    lambda x: x.cumsum(axis=-1),
    tests=[{"M": (2, 19), "N": 77}, {"M": 2, "N": 20001}],
    benchmarks=[{"T": iron.f32, "M": 16384, "N": 4096}, {"T": iron.f32, "M": 1, "N": 128256}],
    independent=[M],
)
@op_along_axis
def cumsum(x: iron.In[NUMBER, iron.batch(M), N], out: iron.Out[NUMBER, iron.batch(M), N]) -> None:
    """The running sums along the last axis."""
    in_place(out, x)
    width = width_for(N, WIDTHS)
    if width < WIDTHS[-1]:
        cumsum_parts(x, width, out)
        return
    parts, sums = part_count(M, N), None
    if parts > 1:
        sums = iron.scratch((M, parts), wide(x.dtype))
        sum_parts(x, WIDTHS[-1], out=sums)
    cumsum_runs(x, sums, 1 if has_ragged_rows(M, N) else 4, out)


@iron.kernel
def argmax_parts(
    x: iron.In[T, M, N],
    origins: iron.In[iron.i32, M, N] | None,
    width: Width,
    out: iron.Out[iron.i32, M, S],
    peaks: iron.Out[iron.f32, M, S] | None,
) -> None:
    """If `x` holds the peaks of parts, `origins` says where each was found."""
    shape = tile_of(width)
    row, part, first, end = share(M, N, S, shape)
    iron.cost(flops=M * N, bytes=M * N * x.dtype.bits // 8)
    best, starts = iron.full(shape, -math.inf), iron.zeros(shape, iron.i32) + first
    for start in range(first, end, width):
        tile = read(x, (row, start), shape, pad=-math.inf)
        wins = (tile > best) | (iron.isnan(tile) & ~iron.isnan(best))
        best, starts = iron.where(wins, tile, best), iron.where(wins, start, starts)
    peak = best.max(axis=1, keepdims=True)
    places = iron.where((best == peak) | iron.isnan(best), starts + iron.arange(width), MAX_INDEX)
    found = places.min(axis=1, keepdims=True)
    if origins is not None:
        found = origins[row + iron.arange(shape[0])[:, None], found]
    iron.store(out, (row, part), found)
    if peaks is not None:
        iron.store(peaks, (row, part), peak)


@iron.cases(
    lambda x: x.argmax(axis=-1),
    tests=[{"M": (2, 19), "N": 77}, {"M": 2, "N": 20001}],
    benchmarks=[{"T": iron.f32, "M": rows, "N": 128256} for rows in (1, 512)],
    independent=[M],
)
@op_along_axis
def argmax(x: iron.In[T, iron.batch(M), N], out: iron.Out[iron.i32, iron.batch(M)]) -> None:
    """The index along the last axis of the first NaN, or else of the first greatest element."""
    iron.require(N > 0, "argmax needs rows of at least one element")
    parts = part_count(M, N)
    if parts > 1:
        origins, peaks = iron.scratch((M, parts), iron.i32), iron.scratch((M, parts), iron.f32)
        argmax_parts(x, None, WIDTHS[-1], origins, peaks)
        argmax_parts(peaks, origins, _MAX_PARTS, out[:, None])
    else:
        argmax_parts(x, None, width_for(N, WIDTHS), out[:, None])
