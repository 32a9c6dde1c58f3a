"""`group_norm` for images whose channels are last, where a group is a short run of every pixel.

A workgroup reads whole runs of channels from its share of the pixels, and measures each channel
apart. `norm_merge` then joins a group's channels and shares, as it does the chunks of a row.
"""

from typing import Any

from ... import _api as iron
from .._activations import silu
from .._common import T, Tensor, Tile
from .moments import GAIN, MEAN, PIVOT, SAFE_VARIANCE, SIZE, SPREAD, gain_for, norm_merge
from .sharing import in_place, read, write

B, C, H, W, G, S = iron.dims("B C H W G S")
GroupActivation = iron.Const[None, silu]

_STRIP = _PIXELS, _CHANNELS = 32, 64
_MOST_WORKGROUPS = 1024
"""Enough to fill any device. More would lengthen the merge."""
_IMAGES = {"B": (1, 2), "H": (16, 512), "W": (16, 512), "C": (128, 1280)}


@iron.func
def _strip_count(height: Any, width: Any) -> Any:
    return height * iron.cdiv(width, _PIXELS)


@iron.func
def _place_of(strip: Tile) -> tuple[Tile, Tile]:
    """Its row, and its first column."""
    across = iron.cdiv(W, _PIXELS)
    return strip // across, strip % across * _PIXELS


@iron.func
def _measured(image: Tensor, part: Tile, channel: Tile, gain: Tile) -> tuple[Tile, ...]:
    """Each channel's pivot, mean and sum of squares about it; and the count of pixels.

    Each place of the tile follows Welford's recurrence, so the pixels are read once.
    """
    row, column = _place_of(part)
    first = read(image[row, column], (channel,), (_CHANNELS,)) * gain
    counts, means, squares = iron.zeros((_PIXELS, 1)), iron.zeros(_STRIP), iron.zeros(_STRIP)
    for strip in range(part, _strip_count(H, W), S):
        row, column = _place_of(strip)
        values = read(image[row], (column, channel), _STRIP) * gain - first
        is_inside = iron.arange(_PIXELS)[:, None] < W - column
        counts += is_inside.astype(iron.f32)
        apart = iron.where(is_inside, values - means, 0.0)
        means += apart * (1 / iron.maximum(counts, 1.0))
        squares += apart * (values - means)
    count = counts.sum()
    mean = (counts * means).sum(axis=0) / count
    squares += counts * (means - mean) * (means - mean)
    # The first pixel may be an outlier, and so a poor pivot for the whole group.
    pivot = first + mean
    return pivot, mean - (pivot - first), squares.sum(axis=0), count


@iron.func
def _largest(image: Tensor, part: Tile, channel: Tile) -> Tile:
    largest = iron.zeros(_STRIP)
    for strip in range(part, _strip_count(H, W), S):
        row, column = _place_of(strip)
        largest = iron.fmax(largest, abs(read(image[row], (column, channel), _STRIP)))
    return largest.T


@iron.kernel(typical=_IMAGES | {"S": (8, 512)})
def norm_pixel_parts(
    x: iron.In[T, B, H, W, C], eps: iron.f32, parts: iron.Out[iron.f32, SIZE + 1, B, C, S]
) -> None:
    j, part, image = iron.grid(iron.cdiv(C, _CHANNELS), S, B)
    channel, gain = j * _CHANNELS, iron.full((_CHANNELS,), 1.0)
    pivot, mean, squares, count = _measured(x[image], part, channel, gain)
    if T is not iron.f16:  # Whose squares always fit.
        variance = squares / count + eps
        if not ((pivot * pivot + variance < SAFE_VARIANCE) & (variance > 1 / SAFE_VARIANCE)).all():
            gain = gain_for(_largest(x[image], part, channel), eps)[:, 0]
            pivot, mean, squares, count = _measured(x[image], part, channel, gain)
    for field, value in enumerate((gain, pivot, mean, squares, iron.zeros(gain.shape) + count)):
        iron.store(parts[field, image, :, part], channel, value)


@iron.func
def pixel_moments(x: Tensor, groups: int, eps: float) -> Any:
    """In an op: what `moments_of` gives for each image's groups. `x` is (B, H, W, C)."""
    images, height, width, channels = x.shape
    columns = max(images * iron.cdiv(channels, _CHANNELS), 1)
    count = min(iron.cdiv(_strip_count(height, width), 4), iron.cdiv(_MOST_WORKGROUPS, columns))
    parts = iron.scratch((SIZE + 1, images, channels, count), iron.f32)
    moments = iron.scratch((images, groups, 4), iron.f32)
    norm_pixel_parts(x, eps, parts)
    each = channels // groups
    by_groups = parts.reshape(SIZE + 1, images, groups, each * count).transpose(1, 2, 0, 3)
    norm_merge(by_groups, each * height * width, eps, moments)
    return moments


@iron.kernel(typical=_IMAGES | {"G": (32, 32)})
def norm_pixels(
    x: iron.In[T, B, H, W, C],
    moments: iron.In[iron.f32, B, G, 4],
    weight: iron.In[T, C] | None,
    bias: iron.In[T, C] | None,
    activation: GroupActivation,
    x_channels_last: iron.Const[True, False],
    out_channels_last: iron.Const[True, False],
    out: iron.Out[T, B, H, W, C],
    ROWS: iron.Tune[4, 8, 2],
) -> None:
    """A workgroup takes several rows, to repay what it looks up for each channel."""
    in_place(out, x)
    blocks = iron.cdiv(C, _CHANNELS)
    place, i, image = iron.grid(blocks * iron.cdiv(W, _PIXELS), iron.cdiv(H, ROWS), B)
    corner = _, channel = place // blocks * _PIXELS, place % blocks * _CHANNELS
    own, groups = moments[image], (channel + iron.arange(_CHANNELS)) // (C // G)
    gain, pivot, mean = own[groups, GAIN], own[groups, PIVOT], own[groups, MEAN]
    factor, offset = own[groups, SPREAD], iron.zeros((_CHANNELS,))
    if weight is not None:
        factor *= read(weight, (channel,), (_CHANNELS,))
    if bias is not None:
        offset = read(bias, (channel,), (_CHANNELS,))
    for row in range(i * ROWS, iron.minimum(i * ROWS + ROWS, H)):
        if x_channels_last:
            tile = read(x[image, row], corner, _STRIP)
        else:
            tile = read(x[image, row].T, corner[::-1], _STRIP[::-1]).T
        tile = (tile * gain - pivot - mean) * factor + offset
        if activation is not None:
            tile = activation(tile)
        if out_channels_last:
            write(out[image, row], corner, tile)
        else:
            write(out[image, row].T, corner[::-1], tile.T)
