"""RMS, layer and group normalisation."""

from typing import Any

import numpy as np

from ... import _api as iron
from ..._core.annotations import FlagOnRequest
from ..._core.arguments import name_arguments
from ..._jit.adapting import Call, adapted_op, shape_of
from .._common import OnRequest, T, Tensor, Tile, defaults
from .._layouts import call_with_new_output, is_channels_last
from . import elementwise, references
from .moments import moments_of, normalised, normalised_by
from .pixel_norm import GroupActivation, norm_pixels, pixel_moments
from .sharing import CHUNK, WIDTHS, fits_a_tile, in_place, read, tile_of, width_for, write

B, C, H, W, G, M, N = iron.dims("B C H W G M N")
Flag = FlagOnRequest[False, True]


@iron.func
def affine(
    rows: Tile,
    corner: tuple[Tile, Tile | int],
    weight: Tensor | None,
    bias: Tensor | None,
    scale: Tensor | None,
    shift: Tensor | None,
) -> Tile:
    if weight is not None:
        rows *= read(weight, corner[1:], rows.shape[1:])
    if bias is not None:
        rows += read(bias, corner[1:], rows.shape[1:])
    if scale is not None:
        rows *= 1 + read(scale, corner, rows.shape)
    if shift is not None:
        rows += read(shift, corner, rows.shape)
    return rows


@iron.kernel
def rms_norm_rows(
    x: iron.In[T, M, N],
    residual: iron.In[T, M, N] | None,
    weight: iron.In[T, N] | None,
    scale: iron.In[T, M, N] | None,
    shift: iron.In[T, M, N] | None,
    eps: iron.f32,
    width: iron.Const[*WIDTHS],
    out: iron.Out[T, M, N],
    summed: iron.Out[T, M, N] | None,
) -> None:
    in_place(out, x, residual)
    in_place(summed, x, residual)
    shape = tile_of(width)
    corner = iron.grid(iron.cdiv(M, shape[0])) * shape[0], 0
    rows = read(x, corner, shape)
    if residual is not None:
        sums = (rows + read(residual, corner, shape)).astype(T)
        if summed is not None:
            iron.store(summed, corner, sums)
        rows = sums.astype(iron.f32)
    write(out, corner, affine(normalised(rows, N, eps, False), corner, weight, None, scale, shift))


@iron.kernel
def layer_norm_rows(
    x: iron.In[T, M, N],
    weight: iron.In[T, N] | None,
    bias: iron.In[T, N] | None,
    scale: iron.In[T, M, N] | None,
    shift: iron.In[T, M, N] | None,
    eps: iron.f32,
    width: iron.Const[*WIDTHS],
    out: iron.Out[T, M, N],
) -> None:
    in_place(out, x)
    shape = tile_of(width)
    corner = iron.grid(iron.cdiv(M, shape[0])) * shape[0], 0
    rows = normalised(read(x, corner, shape), N, eps, True)
    write(out, corner, affine(rows, corner, weight, bias, scale, shift))


@iron.kernel
def norm_chunks(
    x: iron.In[T, M, N],
    moments: iron.In[iron.f32, M, 4],
    weight: iron.In[T, N] | None,
    bias: iron.In[T, N] | None,
    scale: iron.In[T, M, N] | None,
    shift: iron.In[T, M, N] | None,
    out: iron.Out[T, M, N],
) -> None:
    in_place(out, x)
    part, row = iron.grid(iron.cdiv(N, CHUNK), M)
    corner = row, part * CHUNK
    chunk = normalised_by(read(x, corner, (1, CHUNK)), moments, row)
    write(out, corner, affine(chunk, corner, weight, bias, scale, shift))


@iron.cases(
    references.rms_norm,
    tests=[
        {"M": (2, 19), "N": 77, "weight": True, "residual": True, "summed": True},
        {"T": iron.bf16, "M": 2, "N": 9001, "scale": True, "shift": True},
    ],
    benchmarks=[
        {"T": iron.f32, "M": 16384, "N": 4096},
        *({"M": rows, "N": 2048, "weight": True} for rows in (16384, 1)),
    ],
    independent=[M],
)
@defaults(eps=1e-6)
@iron.op
def rms_norm(
    x: iron.In[T, iron.batch(M), N],
    weight: iron.In[T, N] | None,
    eps: iron.f32,
    residual: OnRequest[T, iron.batch(M), N] | None,
    scale: OnRequest[T, iron.batch(M), N] | None,
    shift: OnRequest[T, iron.batch(M), N] | None,
    out: iron.Out[T, iron.batch(M), N],
    summed: iron.Out[T, iron.batch(M), N] | None,
) -> None:
    """`h / sqrt(mean(h * h) + eps) * weight * (1 + scale) + shift`, for `h = x + residual`.

    `summed` gets `h`, and may be `x` or `residual`.
    """
    in_place(out, x, residual)
    in_place(summed, x, residual)
    iron.require(scale is not None or shift is None, "shift needs scale")
    iron.require(residual is not None or summed is None, "summed needs residual")
    if fits_a_tile(N):
        rms_norm_rows(x, residual, weight, scale, shift, eps, width_for(N, WIDTHS), out, summed)
        return
    rows = x if residual is None else out if summed is None else summed
    if residual is not None:
        elementwise.combine_tiles(x, residual, elementwise.plus, elementwise.WIDTHS[-1], rows)
    norm_chunks(rows, moments_of(rows, eps, False), weight, None, scale, shift, out)


@iron.cases(
    references.layer_norm,
    tests=[{"M": (2, 19), "N": 77, "weight": True, "bias": True}],
    benchmarks=[{"M": 16384, "N": 4096, "weight": True, "bias": True}],
    independent=[M],
)
@defaults(eps=1e-5)
@iron.op
def layer_norm(
    x: iron.In[T, iron.batch(M), N],
    weight: iron.In[T, N] | None,
    bias: iron.In[T, N] | None,
    eps: iron.f32,
    scale: OnRequest[T, iron.batch(M), N] | None,
    shift: OnRequest[T, iron.batch(M), N] | None,
    out: iron.Out[T, iron.batch(M), N],
) -> None:
    """`((x - mean(x)) / sqrt(var(x) + eps) * weight + bias) * (1 + scale) + shift`."""
    in_place(out, x)
    iron.require(scale is not None or shift is None, "shift needs scale")
    if fits_a_tile(N):
        layer_norm_rows(x, weight, bias, scale, shift, eps, width_for(N, WIDTHS), out)
    else:
        norm_chunks(x, moments_of(x, eps, True), weight, bias, scale, shift, out)


@iron.kernel
def norm_channels(
    x: iron.In[T, B, C, N],
    moments: iron.In[iron.f32, B, G, 4],
    weight: iron.In[T, C] | None,
    bias: iron.In[T, C] | None,
    activation: GroupActivation,
    width: elementwise.Width,
    out: iron.Out[T, B, C, N],
) -> None:
    in_place(out, x)
    BC, BN = tile_of(width)
    j, i, image = iron.grid(iron.cdiv(N, BN), iron.cdiv(C, BC), B)
    corner = i * BC, j * BN
    groups = (i * BC + iron.arange(BC)[:, None]) // (C // G)
    tile = normalised_by(read(x[image], corner, (BC, BN)), moments[image], groups)
    if weight is not None:
        tile *= read(weight, (i * BC,), (BC,))[:, None]
    if bias is not None:
        tile += read(bias, (i * BC,), (BC,))[:, None]
    write(out[image], corner, tile if activation is None else activation(tile))


def _keeps_the_layout(call: Call, /, *args: Any, **kwargs: Any) -> Any:
    """As in PyTorch, a new result has its channels last if x has."""
    given = name_arguments("group_norm", group_norm._definition.signature, args, kwargs)
    x, asked = given.get("x"), given.get("out_channels_last")
    is_last = is_channels_last(x) if asked is None else isinstance(asked, bool | np.bool_) and asked
    if is_last and given.get("out") is None and len(shape_of(x)) >= 3:
        return call_with_new_output(call, given, shape_of(x))
    return call(**given)


_AFFINE = {"weight": True, "bias": True}
_LAST = {"x_channels_last": True, "out_channels_last": True}


@iron.cases(
    references.group_norm,
    tests=[
        _AFFINE | {"B": 2, "C": 6, "H": 37, "W": 41, "num_groups": 2},
        _AFFINE | _LAST | {"B": 2, "C": 70, "H": 5, "W": 41, "num_groups": 7},
    ],
    benchmarks=[_AFFINE | {"B": 1, "C": 256, "H": 512, "W": 512, "num_groups": 32}],
)
@defaults(eps=1e-5)
@adapted_op(
    _keeps_the_layout,
    flags={f"{name}_channels_last": (name, is_channels_last) for name in ("x", "out")},
)
def group_norm(
    x: iron.In[T, iron.batch(B), C, H, W],
    num_groups: iron.i32,
    weight: iron.In[T, C] | None,
    bias: iron.In[T, C] | None,
    eps: iron.f32,
    activation: GroupActivation,
    out: iron.Out[T, iron.batch(B), C, H, W],
    x_channels_last: Flag,
    out_channels_last: Flag,
) -> None:
    """Normalises each image's groups of channels. `weight` and `bias` are by channel."""
    in_place(out, x)
    iron.require(num_groups > 0 and C % num_groups == 0, "num_groups must divide the channels")
    pixels = x.transpose(0, 2, 3, 1)
    if x_channels_last:
        moments = pixel_moments(pixels, num_groups, eps)
    else:
        moments = moments_of(x.reshape(B, num_groups, C // num_groups * H * W), eps, True)
    operands = moments, weight, bias, activation
    if x_channels_last or out_channels_last:
        results = out.transpose(0, 2, 3, 1)
        norm_pixels(pixels, *operands, x_channels_last, out_channels_last, results)
    else:
        planes, width = (B, C, H * W), elementwise.strip_width(H * W)
        norm_channels(x.reshape(planes), *operands, width, out.reshape(planes))
