"""Images and weights whose channels are adjacent in memory: PyTorch's `channels_last`."""

from typing import Any

from ... import _api as iron
from ..._jit.adapting import Call, adapted_op, shape_of
from .._common import T
from .._layouts import call_with_new_output

B, C, G, O, CG, H, W, R, S = iron.dims("B C G O CG H W R S")


@iron.kernel(
    typical={
        "B": (1, 2),
        "G": (1, 1),
        "H": (16, 256),
        "W": (16, 256),
        "C": (64, 1280),
        "CG": (64, 1280),
    }
)
def channels_last(
    x: iron.In[T, B, G, CG, H, W], out: iron.Out[T, B, G, H, W, C], BC: iron.Tune[32, 64]
) -> None:
    """Channels past the input's are zero."""
    across = iron.cdiv(W, 64)
    place, row, image = iron.grid(across * iron.cdiv(C, BC), H, B * G)
    b, group, column, channel = image // G, image % G, place % across * 64, place // across * BC
    tile = iron.load(x[b, group, :, row], (channel, column), (BC, 64))
    iron.store(out[b, group, row], (column, channel), tile.T)


@iron.kernel
def taps_first(w: iron.In[T, O, CG, R, S], out: iron.Out[T, R, S, O, C]) -> None:
    tap, j, i = iron.grid(R * S, iron.cdiv(C, 128), iron.cdiv(O, 4))
    tile = iron.load(w[:, :, tap // S, tap % S], (i * 4, j * 128), (4, 128))
    iron.store(out[tap // S, tap % S], (i * 4, j * 128), tile)


def _makes_its_output(call: Call, /, x: object = None, out: object = None, **others: object) -> Any:
    if out is not None or len(shape_of(x)) != 4:
        return call(x, out, **others)
    return call_with_new_output(call, {"x": x, **others}, shape_of(x))


@iron.cases(
    lambda x: x,
    tests=[{"B": 2, "C": 37, "H": 3, "W": 67}],
    benchmarks=[{"B": 1, "C": 512, "H": 128, "W": 128}],
)
@adapted_op(_makes_its_output)
def to_channels_last(x: iron.In[T, B, C, H, W], out: iron.Out[T, B, C, H, W]) -> None:
    """A copy of images, or of a convolution's weights, that is a view of a (B, H, W, C) array."""
    channels_last(x[:, None], out.transpose(0, 2, 3, 1)[:, None])
