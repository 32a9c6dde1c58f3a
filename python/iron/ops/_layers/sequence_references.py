"""What the entries that run along sequences compute, in NumPy, one token at a time."""

import itertools

import numpy as np

from ..._runtime.array import HostArray
from .._references import ACTIVATIONS


def _spans(cu_seqlens: HostArray | None, rows: int, length: int) -> list[tuple[int, range]]:
    if cu_seqlens is None:
        return [(row, range(length)) for row in range(rows)]
    return [(0, range(start, end)) for start, end in itertools.pairwise(cu_seqlens)]


def conv1d(
    x: HostArray,
    weight: HostArray,
    bias: HostArray | None = None,
    activation: str | None = None,
    cu_seqlens: HostArray | None = None,
    state: HostArray | None = None,
) -> dict[str, HostArray]:
    (rows, channels, length), taps = x.shape, weight.shape[2]
    spans = _spans(cu_seqlens, rows, length)
    states = np.zeros((len(spans), channels, taps - 1)) if state is None else state.copy()
    out = np.zeros(x.shape)
    for past, (row, times) in zip(states, spans, strict=True):
        for time in times:
            window = np.column_stack([past, x[row, :, time]])
            out[row, :, time] = (window * weight[:, 0]).sum(1) + (0 if bias is None else bias)
            past[...] = window[:, 1:]
    return {"out": ACTIVATIONS[activation](out), "state": states}


def gated_delta_rule(
    q: HostArray,
    k: HostArray,
    v: HostArray,
    g: HostArray,
    beta: HostArray,
    scale: float,
    initial_state: HostArray | None = None,
    cu_seqlens: HostArray | None = None,
) -> dict[str, HostArray]:
    rows, length, heads, width = v.shape
    q, k = (x.repeat(heads // x.shape[2], 2) for x in (q, k))
    spans = _spans(cu_seqlens, rows, length)
    shape = len(spans), heads, k.shape[3], width
    states = np.zeros(shape) if initial_state is None else initial_state.copy()
    out = np.zeros(v.shape)
    for state, (row, times) in zip(states, spans, strict=True):
        for at in ((row, time) for time in times):
            state *= np.exp(g[at])[:, None, None]
            update = beta[at][:, None] * (v[at] - (k[at][:, None] @ state)[:, 0])
            state += k[at][:, :, None] * update[:, None]
            out[at] = scale * (q[at][:, None] @ state)[:, 0]
    return {"out": out, "final_state": states}


def delta_rule_inputs(
    rng: np.random.Generator, B: int, L: int, H: int, HV: int, K: int
) -> dict[str, HostArray]:
    """Unit keys, decays and rates below 1, without which the state grows beyond bounds."""
    k = rng.standard_normal((B, L, H, K))
    return {
        "k": k / np.linalg.norm(k, axis=-1, keepdims=True),
        "g": -rng.exponential(0.05, (B, L, HV)),
        "beta": rng.random((B, L, HV)),
    }


def selective_scan(
    u: HostArray,
    delta: HostArray,
    A: HostArray,
    B: HostArray,
    C: HostArray,
    D: HostArray | None = None,
    z: HostArray | None = None,
    delta_bias: HostArray | None = None,
    delta_softplus: bool = False,
    initial_state: HostArray | None = None,
    cu_seqlens: HostArray | None = None,
    state_indices: HostArray | None = None,
) -> dict[str, HostArray]:
    rows, length, heads, channels = u.shape
    steps = delta if delta_bias is None else delta + delta_bias
    steps = np.logaddexp(steps, 0) if delta_softplus else steps
    spans, group = _spans(cu_seqlens, rows, length), np.arange(heads) * B.shape[2] // heads
    states = np.zeros((len(spans), heads, channels, B.shape[3]))
    if initial_state is not None:
        states[...] = initial_state if state_indices is None else initial_state[state_indices]
    out = np.zeros(u.shape)
    for state, (row, times) in zip(states, spans, strict=True):
        for at in ((row, time) for time in times):
            state *= np.exp(steps[at][:, None] * A)[:, None]
            state += (steps[at][:, None] * u[at])[:, :, None] * B[at][group, None]
            out[at] = (state * C[at][group, None]).sum(-1) + (
                0 if D is None else D[:, None] * u[at]
            )
    return {"out": out if z is None else out * ACTIVATIONS["silu"](z), "final_state": states}


def selective_scan_inputs(
    rng: np.random.Generator, BATCH: int, L: int, H: int, NA: int
) -> dict[str, HostArray]:
    """States that decay, and after a softplus, over tens of tokens."""
    return {"delta": rng.normal(-3, 1, (BATCH, L, H)), "A": -rng.exponential(1, (H, NA))}
