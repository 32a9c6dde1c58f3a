"""Indices and lengths that the host holds are checked before anything runs."""

import re
from types import SimpleNamespace

import numpy as np
import pytest

import iron
from iron import ops


def ones(*shape):
    return np.ones(shape, np.float32)


X, TABLE, HEADS, CACHE = ones(1, 1, 8), ones(4, 8), ones(1, 1, 3, 32), ones(1, 1, 5, 32)
ROPE = {"cos": ones(4, 4), "sin": ones(4, 4)}
DELTA = *[ones(1, 3, 1, 8)] * 3, ones(1, 3, 1), ones(1, 3, 1)


@pytest.mark.parametrize(
    ("entry", "args", "kwargs", "message"),
    [
        (ops.embedding, (np.int32([[0, 1], [4, 9]]), TABLE), {}, "indices[1, 0] is 4, but w has 4"),
        (ops.embedding, (), {"w": TABLE, "indices": np.int8([-1])}, "indices[0] is -1"),
        (ops.embedding, (np.uint64([2**64 - 1]), TABLE), {}, f"is {2**64 - 1}"),
        (ops.embedding, (np.int64([2**32]), TABLE), {}, f"is {2**32}"),
        (ops.expert_linear, (X, ones(2, 4, 8), np.int64([[2]])), {}, "w has 2 experts"),
        (ops.cache_write, (CACHE, HEADS, 3), {}, "start is 3, but the 3 rows of x must lie within"),
        (ops.cache_write, (CACHE, HEADS, np.int32([-1])), {}, "start[0] is -1"),
        (ops.cache_write, (CACHE, HEADS), {"start": 2**70}, f"start is {2**70}"),
        (ops.attention, (HEADS, CACHE, CACHE), {"kv_len": 6}, "from 0 to 5, the keys of k"),
        (ops.attention, (HEADS, CACHE, CACHE, None, False, 1, 0, np.int32([-1])), {}, "kv_len[0]"),
        (ops.attention, (HEADS, CACHE, CACHE), {"cu_seqlens_q": np.int64([0, 4])}, "queries of q"),
        (ops.attention, (CACHE, HEADS, HEADS), {"cu_seqlens_q": np.int64([0, 4])}, "keys of k"),
        (
            ops.attention,
            (HEADS, CACHE, CACHE),
            {"cu_seqlens_q": np.int32([0, 1, 3]), "cu_seqlens_k": np.uint8([0, 5, 4])},
            "cu_seqlens_k[2] is 4, but it cannot be less than the bound before it",
        ),
        (ops.conv1d, (X, ones(1, 1, 2)), {"cu_seqlens": np.int32([0, 9])}, "the tokens of x"),
        (ops.gated_delta_rule, DELTA, {"cu_seqlens": np.int32([0, 4])}, "the tokens of q"),
        (iron.quant.take_columns, (X, np.arange(1, 9)), {}, "order[7] is 8, but x has 8 columns"),
        (ops.rope, (X, np.int32([4])), ROPE, "positions[0] is 4, but cos has 4 rows"),
        (ops.rope, (X, np.int64([2**31])), {}, "it must fit in i32"),
    ],
)
def test_a_value_outside_its_table_is_named(entry, args, kwargs, message):
    with pytest.raises(iron.ArgumentError, match=re.escape(message)):
        entry(*args, **kwargs)


def test_a_repeated_call_checks_its_indices_again():
    table, indices = iron.asarray(TABLE), np.int32([3, 0])
    for _ in range(3):
        np.testing.assert_array_equal(ops.embedding(indices, table).numpy(), TABLE[indices])
    indices[1] = 4
    with pytest.raises(iron.ArgumentError, match="indices.1. is 4"):
        ops.embedding(indices, table)


def test_a_misshapen_table_is_reported_as_that():
    with pytest.raises(iron.ArgumentError, match="cache must have shape"):
        ops.cache_write(TABLE, HEADS, 0)
    with pytest.raises(iron.ArgumentError, match="w must have shape"):
        ops.embedding(np.int32([9]), TABLE[0])


def test_a_table_that_only_speaks_dlpack_bounds_its_indices():
    table = SimpleNamespace(__dlpack__=TABLE.__dlpack__, __dlpack_device__=TABLE.__dlpack_device__)
    with pytest.raises(iron.ArgumentError, match="w has 4 rows"):
        ops.embedding(np.int32([4]), table)


def test_a_start_on_the_device_may_have_no_axes():
    cache = iron.asarray(CACHE)
    ops.cache_write(cache, HEADS * 2, iron.asarray(np.int32([0, 1]))[1])
    np.testing.assert_array_equal(cache.numpy()[0, 0, :, 0], [1, 2, 2, 2, 1])


def test_an_export_for_i64_alone_takes_host_indices():
    table = np.arange(32, dtype=np.float32).reshape(4, 8)
    lookup = iron.export(ops.embedding, name="wide_lookup", I=iron.i64)
    np.testing.assert_array_equal(lookup(np.int64([3, 1]), table), table[[3, 1]])
