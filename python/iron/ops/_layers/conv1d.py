"""The short causal convolution of Mamba and of gated delta networks."""

from ... import _api as iron
from ..._jit.adapting import adapted_op
from ..._jit.host_indices import bounds_in
from .._activations import silu
from .._common import T, Tensor, Tile, retuned
from .._cost import state_cost
from .._epilogue import activated
from . import sequence_references
from .sequences import check_sequences, chunk_in, slot_count

B, C, L, R, P, S = iron.dims("B C L R P S")
Activation = iron.Const[None, silu]

_LONGEST_STATE = 16
"""No tile is shorter, so only a sequence's first tile meets its state."""


@iron.func
def _read(x: Tensor, corner: tuple[Tile, Tile], shape: tuple[int, int], by_channels: bool) -> Tile:
    """Neighbouring threads read neighbouring channels, or else neighbouring times."""
    if by_channels:
        return iron.load(x, corner, shape, dtype=iron.f32)
    return iron.load(x.T, corner[::-1], shape[::-1], dtype=iron.f32).T


@iron.func
def _convolved(
    x: Tensor, weight: Tensor, corner: tuple[Tile, Tile], shape: tuple[int, int], by_channels: bool
) -> Tile:
    (time, channel), sums = corner, iron.zeros(shape)
    for tap in range(R):
        factors = iron.load(weight[:, tap], channel, shape[1], dtype=iron.f32)
        sums += _read(x, (time + tap - (R - 1), channel), shape, by_channels) * factors
    return sums


@iron.kernel
def conv1d_channels(
    x: iron.In[T, B, L, C],
    weight: iron.In[T, C, R],
    bias: iron.In[T, C] | None,
    activation: Activation,
    out: iron.Out[T, B, L, C],
    cu_seqlens: iron.In[iron.i32, P] | None,
    state: iron.InOut[T, S, C, R - 1] | None,
    by_channels: iron.Const[True, False],
    BL: iron.Tune[32, 16, 64, 128],
    BC: iron.Tune[128, 256, 64],
) -> None:
    j, slot, row = iron.grid(iron.cdiv(C, BC), slot_count(cu_seqlens, L, BL), B)
    state_cost(B * L * C * R, x, out)
    sequence, start, end, time = chunk_in(cu_seqlens, row, slot, L, BL)
    inputs, outputs, channel = x[row, start:end], out[row, start:end], j * BC
    sums = _convolved(inputs, weight, (time, channel), (BL, BC), by_channels)
    if state is not None and time == 0:
        past, length = state[sequence].T, end - start
        sums += _convolved(past, weight, (R - 1, channel), (BL, BC), by_channels)
        kept = _read(past, (length, channel), (BL, BC), by_channels)
        kept += _read(inputs, (length - (R - 1), channel), (BL, BC), by_channels)
        iron.store(past, (0, channel), kept.astype(T))
    y = activated(sums, bias, activation, channel).astype(T)
    if by_channels:
        iron.store(outputs, (time, channel), y)
    else:
        iron.store(outputs.T, (channel, time), y.T)


conv1d_times = retuned(conv1d_channels, "conv1d_times", BL=(128, 256, 64, 16), BC=(16, 8, 4))


@iron.cases(
    sequence_references.conv1d,
    tests=[
        {"B": 2, "C": 19, "L": 150, "R": 4, "bias": True, "activation": "silu"},
        {"T": iron.bf16, "B": 2, "C": 70, "L": 2, "R": 4, "S": 2, "state": True},
    ],
    benchmarks=[{"B": 1, "C": 8192, "L": 4096, "R": 4, "activation": "silu"}],
    independent=[C],
)
@adapted_op(cu_seqlens=bounds_in("x", 2, "tokens"))
def conv1d(
    x: iron.In[T, B, C, L],
    weight: iron.In[T, C, 1, R],
    bias: iron.In[T, C] | None,
    activation: Activation,
    out: iron.Out[T, B, C, L],
    cu_seqlens: iron.In[iron.i32, P] | None,
    state: iron.InOut[T, S, C, R - 1] | None,
    channels_last: iron.Const[False, True],
) -> None:
    """Each channel by its own weights, over the present input and those before it."""
    check_sequences(cu_seqlens, B, (state,))
    if state is not None:
        iron.require(R - 1 <= _LONGEST_STATE, f"a state holds at most {_LONGEST_STATE} inputs")
    kernel = conv1d_channels if channels_last else conv1d_times
    inputs, outputs = x.transpose(0, 2, 1), out.transpose(0, 2, 1)
    kernel(inputs, weight[:, 0], bias, activation, outputs, cu_seqlens, state, channels_last)
