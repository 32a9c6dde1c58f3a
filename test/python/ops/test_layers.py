"""conv1d, upsample_nearest and gated_delta_rule, against NumPy in f64."""

import numpy as np
import pytest

import iron
from iron.ops import conv1d, gated_delta_rule, upsample_nearest
from iron.ops._layers import sequence_references as references
from lanes import COOPMAT, FLOOR, PLAIN, SUBGROUP, spread
from library import BF16, F16, F32, assert_close, normal, steps


def exact(**arrays):
    return {
        name: array if array is None or name == "cu_seqlens" else array.astype(np.float64)
        for name, array in arrays.items()
    }


def bounds(lengths):
    return None if lengths is None else np.cumsum([0, *lengths])


def test_conv1d_is_a_correlation_padded_on_the_left(rng):
    x, weight = normal(rng, F32, 2, 3, 140), normal(rng, F32, 3, 1, 20)
    rows = [
        [np.convolve(row[c].astype(float), weight[c, 0, ::-1])[:140] for c in range(3)] for row in x
    ]
    assert_close(conv1d(x, weight), np.array(rows), F32)


@spread(
    "dtype, taps, lengths, channels_last",
    [
        (F32, 17, [3, 40, 16], True),
        (F16, 4, [1, 0, 129, 2, 128, 0], False),
        (F16, 4, None, True),
        (BF16, 3, [16, 0, 1, 33, 5], True),
    ],
)
def test_conv1d_keeps_sequences_apart_and_carries_state(
    lane, dtype, taps, lengths, channels_last, rng
):
    rows, length, channels = (1, sum(lengths), 37) if lengths else (3, 1, 136)
    x = normal(rng, dtype, rows, length, channels)
    weight, bias = normal(rng, dtype, channels, 1, taps), normal(rng, dtype, channels)
    state = normal(rng, dtype, len(lengths) if lengths else rows, channels, taps - 1)
    given = {"weight": weight, "bias": bias, "cu_seqlens": bounds(lengths), "state": state}
    wanted = references.conv1d(activation="silu", **exact(x=x.transpose(0, 2, 1), **given))
    source, out = (iron.asarray(a).transpose(0, 2, 1) for a in (x, np.full_like(x, np.nan)))
    conv1d(source, activation="silu", out=out, channels_last=channels_last, **given)
    assert steps() == ["conv1d_channels" if channels_last else "conv1d_times"]
    lane.assert_ran()
    assert_close(out.numpy(), wanted["out"], dtype)
    np.testing.assert_array_equal(state.astype(np.float64), wanted["state"])


@spread(
    "dtype, shape, scale",
    [(F16, (2, 3, 17, 72), 2), (F32, (1, 2, 3, 45), 3), (BF16, (1, 1, 5, 7), 5)],
    (COOPMAT, PLAIN, FLOOR),
)
def test_upsampling_repeats_pixels(lane, dtype, shape, scale, rng):
    x = normal(rng, dtype, *shape)
    np.testing.assert_array_equal(upsample_nearest(x, scale), x.repeat(scale, 2).repeat(scale, 3))
    lane.assert_ran()


def delta_inputs(rng, dtype, rows, length, heads, value_heads, depth, width):
    drawn = references.delta_rule_inputs(rng, rows, length, heads, value_heads, depth)
    return {
        "q": normal(rng, dtype, rows, length, heads, depth),
        "k": drawn["k"].astype(dtype),
        "v": normal(rng, dtype, rows, length, value_heads, width),
        "g": drawn["g"].astype(F32),
        "beta": drawn["beta"].astype(dtype),
    }


@spread(
    "dtype, depth, width, lengths",
    [(F32, 256, 9, [33, 5]), (BF16, 128, 40, [32, 0, 1, 70, 31])],
    (FLOOR, COOPMAT),
)
def test_the_delta_rule_follows_the_recurrence(lane, dtype, depth, width, lengths, rng):
    given = delta_inputs(rng, dtype, 1, sum(lengths), 2, 4, depth, width)
    state = normal(rng, F32, len(lengths), 4, depth, width)
    given |= {"initial_state": state, "cu_seqlens": bounds(lengths)}
    wanted = references.gated_delta_rule(scale=depth**-0.5, **exact(**given))
    out = gated_delta_rule(**given, final_state=state)
    assert steps() == ["delta_chunks", "copy_states", "delta_scan"]
    lane.assert_ran(iron.f32)
    assert_close(out, wanted["out"], dtype)
    np.testing.assert_allclose(state, wanted["final_state"], atol=1e-5)


@spread(
    "dtype, depth, lengths, keys_last, kernels",
    [
        (BF16, 128, None, False, ["delta_tokens"]),
        (F32, 200, [1, 0, 9, 2], True, ["delta_gates", "delta_tokens"]),
        (F32, 20, [33, 5], True, ["delta_chunks", "copy_states", "delta_scan", "copy_states"]),
    ],
    (COOPMAT, FLOOR, FLOOR),
)
def test_the_delta_rule_decodes_in_place(lane, dtype, depth, lengths, keys_last, kernels, rng):
    rows, length = (1, sum(lengths)) if lengths else (3, 1)
    given = delta_inputs(rng, dtype, rows, length, 2, 4, depth, 37)
    before = normal(rng, F32, len(lengths) if lengths else rows, 4, depth, 37)
    given["cu_seqlens"] = bounds(lengths)
    wanted = references.gated_delta_rule(scale=depth**-0.5, **exact(**given, initial_state=before))
    state = iron.asarray(before.mT).transpose(0, 1, 3, 2) if keys_last else iron.asarray(before)
    out = gated_delta_rule(**given, initial_state=state, final_state=state, keys_last=keys_last)
    assert steps() == kernels
    assert_close(out.numpy(), wanted["out"], dtype)
    np.testing.assert_allclose(state.numpy(), wanted["final_state"], atol=1e-5)


@spread("case", [("equal keys",), ("resets",)], (SUBGROUP,))
def test_the_delta_rule_keeps_its_accuracy(lane, case, rng):
    given = delta_inputs(rng, F32, 2, 100, 1, 1, 20, 7)
    if case == "equal keys":
        given["k"][:], given["g"][:], given["beta"][:] = given["k"][0, 0], 0, 1
    else:
        given["g"][0, [3, 40, 64], 0] = -1e4, -np.inf, -1e30
    wanted = references.gated_delta_rule(scale=0.5, **exact(**given))["out"]
    np.testing.assert_allclose(gated_delta_rule(**given, scale=0.5), wanted, atol=1e-5)


@spread("name", [("k",), ("v",), ("beta",), ("g",)], (SUBGROUP,))
def test_a_nan_in_the_delta_rule_spares_earlier_tokens(lane, name, rng):
    for garbage in np.nan, np.inf:
        given = delta_inputs(rng, F32, 1, 70, 1, 1, 20, 7)
        given[name][(0, 41, 0, 3)[: given[name].ndim]] = garbage
        with np.errstate(invalid="ignore"):
            wanted = references.gated_delta_rule(scale=0.5, **exact(**given))["out"]
        out, is_finite = gated_delta_rule(**given, scale=0.5), np.isfinite(wanted)
        assert is_finite[0, :41].all() and not is_finite[0, 41:, 0, 3].any()
        np.testing.assert_array_equal(np.isfinite(out), is_finite)
        np.testing.assert_allclose(out[is_finite], wanted[is_finite], atol=1e-5)


def test_refusals(rng):
    x, weight = normal(rng, F32, 2, 3, 5), normal(rng, F32, 3, 1, 18)
    for others, message in [
        ({"state": np.zeros((2, 3, 17), F32)}, "at most 16 inputs"),
        ({"state": np.zeros((1, 3, 17), F32)}, "one state for each sequence"),
        ({"cu_seqlens": bounds([2, 3])}, "a batch of one"),
    ]:
        with pytest.raises(iron.ArgumentError, match=message):
            conv1d(x, weight, **others)
    with pytest.raises(iron.ArgumentError, match="not an order of the array's 3 axes"):
        iron.asarray(x).transpose(0, 1, 1)
    with pytest.raises(iron.ArgumentError, match="scale_factor must be at least 1"):
        upsample_nearest(x[None], 0)
    with pytest.raises(iron.ArgumentError, match="a multiple of those of k"):
        gated_delta_rule(**delta_inputs(rng, F32, 1, 2, 2, 3, 8, 4))
