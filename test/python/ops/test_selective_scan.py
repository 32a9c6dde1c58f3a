"""selective_scan, against NumPy in f64."""

import numpy as np
import pytest

import iron
from iron.ops import selective_scan
from iron.ops._layers import sequence_references as references
from lanes import COOPMAT, FLOOR, PLAIN, SUBGROUP, on, spread
from library import BF16, F16, F32, check, normal, steps, wide

TOKENS = ["scan_inputs", "scan_tokens"]
PARTS = [*TOKENS, "scan_carry", "scan_tokens"]
CHUNKS = ["scan_inputs", "scan_scores", "copy_states", "scan_chunks"]
# Heads, channels of a head, groups, the size of a state, and the columns of A.
MAMBA, MAMBA2 = (70, 1, 2, 13, 13), (10, 37, 2, 42, 1)


def inputs(rng, dtype, rows, length, sizes):
    heads, channels, groups, size, columns = sizes
    drawn = references.selective_scan_inputs(rng, rows, length, heads, columns)
    B, C = normal(rng, dtype, 2, rows, length, groups, size)
    u = normal(rng, dtype, rows, length, heads, channels)
    return {"u": u, "delta": drawn["delta"].astype(dtype), "A": F32(drawn["A"]), "B": B, "C": C}


def exact(given, delta_softplus=True):
    widened = {name: a if a.dtype.kind == "i" else wide(a)[0] for name, a in given.items()}
    with np.errstate(invalid="ignore"):
        return references.selective_scan(**widened, delta_softplus=delta_softplus)


@spread(
    "dtype, sizes, lengths, kernels",
    [
        (BF16, MAMBA2, [33, 0, 1, 64, 5], CHUNKS),
        (F16, MAMBA, [300, 0, 1, 240], PARTS),
        (F32, (4, 9, 2, 200, 1), [1, 0, 3], [*TOKENS, "scan_outputs"]),
        (F32, (6, 3, 2, 20, 20), [40, 2], [*TOKENS, "scan_outputs"]),
    ],
    (COOPMAT, FLOOR, PLAIN, FLOOR),
)
def test_packed_sequences_carry_their_states_in_place(lane, dtype, sizes, lengths, kernels, rng):
    given = inputs(rng, dtype, 1, sum(lengths) + 2, sizes)
    state = normal(rng, F32, len(lengths), *sizes[:2], sizes[3])
    given |= dict(zip(("D", "delta_bias"), normal(rng, F32, 2, sizes[0]), strict=True))
    given |= {"z": normal(rng, dtype, *given["u"].shape), "initial_state": state}
    given["cu_seqlens"] = np.cumsum([0, *lengths])
    wanted, out = exact(given), np.full_like(given["u"], 7)
    selective_scan(**given, delta_softplus=True, out=out, final_state=state)
    assert steps() == kernels
    check(out[:, :-2], wanted["out"][:, :-2], dtype)
    check(state, wanted["final_state"], F32)
    assert (out[:, -2:] == 7).all()


@spread(
    "sizes, length, kernels",
    [(MAMBA2, 1, TOKENS), (MAMBA, 2, TOKENS), (MAMBA2, 9, CHUNKS), (MAMBA, 130, PARTS)],
    (FLOOR, SUBGROUP, FLOOR, SUBGROUP),
)
def test_indices_pick_the_initial_states(lane, sizes, length, kernels, rng):
    """As ggml's SSM_SCAN has it. One that is outside them gives zeros."""
    given, pool = inputs(rng, F32, 4, length, sizes), normal(rng, F32, 4, *sizes[:2], sizes[3])
    pool[3] = 0
    wanted = exact(given | {"initial_state": pool, "state_indices": np.int32([2, 3, 0, 2])})
    final = np.full_like(pool, np.nan)
    states = {"initial_state": pool[:3], "state_indices": iron.asarray(np.int32([2, -1, 0, 2]))}
    out = selective_scan(**given, **states, delta_softplus=True, final_state=final)
    assert steps() == kernels
    check(out, wanted["out"], F32)
    check(final, wanted["final_state"], F32)


@on(SUBGROUP)
def test_mambas_own_layout_gives_the_closed_form(lane, rng):
    (u, z), (B, C) = normal(rng, F32, 2, 2, 5, 20), normal(rng, F32, 2, 2, 3, 20)
    delta, A, D = F32(rng.random(u.shape)), F32(-rng.random((5, 3))), normal(rng, F32, 5)
    elapsed = delta.astype(float).cumsum(-1)
    decays = np.exp(np.einsum("bdts,dn->bdnts", elapsed[..., None] - elapsed[:, :, None], A))
    y = np.einsum("bnt,bdnts,bns,bds->bdt", C, np.tril(decays), B, delta * u) + D[:, None] * u
    wanted = y * z / (1 + np.exp(-z))
    u, z, delta, B, C = (iron.asarray(a).transpose(0, 2, 1) for a in (u, z, delta, B, C))
    out = selective_scan(u[..., None], delta, A, B[:, :, None], C[:, :, None], D, z[..., None])
    check(out.numpy()[..., 0].mT, wanted, F32)


@on(FLOOR)
def test_chunks_bear_huge_steps_and_keep_a_nan_from_earlier_tokens(lane, rng):
    for name, value in [
        *((name, garbage) for name in ("u", "delta", "B", "C") for garbage in (np.nan, np.inf)),
        ("delta", 1e4),
        ("delta", -np.inf),
    ]:
        given = inputs(rng, F32, 1, 70, (1, 8, 1, 5, 1))
        if value == 1e4:
            given["u"][0, 41] *= 1e-4
        given[name][(0, 41, 0, 3)[: given[name].ndim]] = value
        wanted = exact(given)["out"]
        out = selective_scan(**given | {"A": given["A"][:, 0]}, delta_softplus=True)
        is_finite = np.isfinite(wanted)
        assert steps() == CHUNKS and is_finite[0, :41].all()
        np.testing.assert_array_equal(np.isfinite(out), is_finite)
        check(out[is_finite], wanted[is_finite], F32)


def test_refusals(rng):
    given, state = inputs(rng, F32, 2, 1, (4, 8, 2, 5, 1)), np.zeros((2, 4, 8, 5), F32)
    indexed = {"initial_state": state, "state_indices": np.int32([1, 0])}
    for others, message in [
        (inputs(rng, F32, 1, 1, (4, 8, 3, 5, 1)), "must divide the heads"),
        (inputs(rng, F32, 1, 1, (4, 8, 2, 5, 2)), "A must have one column"),
        (inputs(rng, F32, 1, 1, (4, 8, 2, 257, 1)), "at most 256"),
        ({"initial_state": state[:1]}, "one state for each sequence"),
        ({"cu_seqlens": np.int32([0, 1])}, "a batch of one"),
        ({"state_indices": np.int32([0, 1])}, "needs initial_state"),
        (indexed | {"state_indices": np.int32([0, 2])}, "initial_state has 2 states"),
        (indexed | {"final_state": state}, "overlap"),
    ]:
        with pytest.raises(iron.ArgumentError, match=message):
            selective_scan(**given | others)
