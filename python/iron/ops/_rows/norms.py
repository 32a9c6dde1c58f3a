"""RMS, layer and group normalisation."""

from ... import _api as iron
from .._activations import silu
from .._common import OnRequest, T, Tensor, Tile, defaults
from . import elementwise, references
from .moments import moments_of, normalised, normalised_by
from .sharing import CHUNK, WIDTHS, fits_a_tile, in_place, read, tile_of, width_for, write

B, C, H, W, G, M, N = iron.dims("B C H W G M N")
GroupActivation = iron.Const[None, silu]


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


@iron.cases(
    references.group_norm,
    tests=[{"B": 2, "C": 6, "H": 37, "W": 41, "num_groups": 2, "weight": True, "bias": True}],
    benchmarks=[
        {"B": 1, "C": 256, "H": 512, "W": 512, "num_groups": 32, "weight": True, "bias": True}
    ],
)
@defaults(eps=1e-5)
@iron.op
def group_norm(
    x: iron.In[T, iron.batch(B), C, H, W],
    num_groups: iron.i32,
    weight: iron.In[T, C] | None,
    bias: iron.In[T, C] | None,
    eps: iron.f32,
    activation: GroupActivation,
    out: iron.Out[T, iron.batch(B), C, H, W],
) -> None:
    """Normalises each image's groups of channels. `weight` and `bias` are by channel."""
    in_place(out, x)
    iron.require(num_groups > 0 and C % num_groups == 0, "num_groups must divide the channels")
    moments = moments_of(x.reshape(B, num_groups, C // num_groups * H * W), eps, True)
    planes, width = (B, C, H * W), elementwise.strip_width(H * W)
    norm_channels(x.reshape(planes), moments, weight, bias, activation, width, out.reshape(planes))
