"""iron.ops.attention as today's models ask for it: head sizes, scores, dtypes, pages and masks."""

import gguf
import numpy as np
import pytest

import iron
from iron._runtime.launch import Bundle, last_variant
from iron.ops import attention, paged_attention
from iron.ops._attention.skipping import next_run, outline_mask
from lanes import COOPMAT, FLOOR, PLAIN, SUBGROUP, spread
from library import BF16, F16, F32, normal, steps
from programs import build_source
from test_attention import FEW, HEADS, MANY, OUTLINED, ROWS, TILES, assert_close, exact, inputs

COPIED = ["copy_cache", "copy_cache", *TILES]


def cache_of(rng, kind, *shape):
    """As attention takes it, and its values."""
    if not isinstance(kind, str):
        return (normal(rng, kind, *shape),) * 2
    type = gguf.GGMLQuantizationType[kind]
    raw = gguf.quantize(normal(rng, F32, np.prod(shape[:-1]), shape[-1]), type)
    rows = iron.quant.from_gguf(raw, kind, (len(raw), shape[-1]))
    return rows.reshape(shape), gguf.dequantize(raw, type).reshape(shape)


@spread(
    "dtype, sizes, value_size, kernels",
    [
        (F32, (1, 1, 1, 35, 21, 576), 512, TILES),
        (F16, (2, 1, 1, 1, 300, 3), 17, ROWS),
    ],
    lanes=(FLOOR, PLAIN),
)
def test_heads_have_any_size(lane, dtype, sizes, value_size, kernels, rng):
    q, k, _ = inputs(rng, dtype, *sizes)
    v = normal(rng, dtype, *k.shape[:3], value_size)
    v[0, 0, -1, -1] = np.inf
    result, wanted = (
        attention(q, k, v, causal=True),
        exact(q, k, np.nan_to_num(v, posinf=0), causal=True),
    )
    wanted[0, :, -1, -1] = np.inf
    assert_close(result, wanted, dtype)
    assert steps() == kernels


@spread(
    "dtype, sizes, given, kernels",
    [
        (F32, (1, 4, 2, 70, 90, 16), "sinks alibi_slopes", TILES),
        (F32, (1, 6, 2, 2, 2600, 16), "mask sinks alibi_slopes mask_scales", HEADS + MANY),
        (F32, (1, 3, 1, 2, 70, 16), "sinks alibi_slopes kv_len", ROWS + FEW),
    ],
    lanes=(SUBGROUP, FLOOR, PLAIN),
)
def test_scores_are_capped_and_biased_and_share_with_sinks(lane, dtype, sizes, given, kernels, rng):
    q, k, v = inputs(rng, dtype, *sizes)
    _, heads, _, queries, keys, _ = sizes
    options = {
        "mask": np.where(rng.random((queries, keys)) < 0.2, -np.inf, normal(rng, F32, keys)).astype(
            F16
        ),
        "sinks": F32([6, -np.inf, 200, 0, -3, 2][:heads]),
        "alibi_slopes": F32(0.5 ** np.arange(2, 2 + heads)),
        "mask_scales": F32(np.arange(heads) * 2),
        "kv_len": keys,
    }
    options = {name: options[name] for name in given.split()}
    for softcap in 1.5, 1e6, 0:
        result = attention(q, k, v, causal=True, softcap=softcap, **options)
        assert steps() == kernels
        known = {name: value for name, value in options.items() if name != "kv_len"}
        assert_close(result, exact(q, k, v, causal=True, softcap=softcap, **known), dtype)


@spread("softcap", [(0.01,), (-30.0,), (1e9,)], lanes=(COOPMAT, FLOOR, PLAIN))
def test_a_cap_alone_is_right_at_any_score(lane, softcap, rng):
    q, k, v = inputs(rng, F32, 1, 2, 1, 40, 70, 16)
    q[0, 0, :8] *= F32(10.0 ** np.arange(-3, 29, 4))[:, None] if softcap < 1e9 else 1
    k[0, 0, -1, 0] = np.nan
    sinks = F32([0, 2])
    result = attention(q, k, v, causal=True, softcap=softcap, sinks=sinks)
    assert steps() == TILES and np.isnan(result[0, :, -1]).all()
    wanted = exact(q, np.nan_to_num(k), v, causal=True, softcap=softcap, sinks=sinks)
    assert_close(result[:, :, :-1], wanted[:, :, :-1], F32)


@spread(
    "dtype, kinds, sizes, kernels",
    [
        (F32, (F16, BF16), (1, 2, 1, 40, 50, 16), TILES),
        (BF16, (F32, "Q5_1"), (2, 2, 2, 1, 50, 96), ROWS),
        (F16, ("Q8_0", F16), (2, 8, 1, 70, 90, 96), COPIED[1:]),
    ],
    lanes=(PLAIN, SUBGROUP),
)
def test_caches_have_dtypes_of_their_own(lane, dtype, kinds, sizes, kernels, rng):
    q, like, _ = inputs(rng, dtype, *sizes)
    (k, keys), (v, values) = (cache_of(rng, kind, *like.shape) for kind in kinds)
    result = np.asarray(attention(q, k, v, causal=True))
    assert steps() == kernels
    assert_close(result, exact(q, keys, values, causal=True), dtype)


@spread(
    "kind, queries, keys, size",
    [(F16, 9, 200, 264)],
    lanes=(COOPMAT,),
)
def test_fast_queries_of_any_size_meet_the_cache_in_f16(lane, kind, queries, keys, size, rng):
    q, (k, rows) = normal(rng, F32, 1, 2, queries, size), cache_of(rng, kind, 1, 1, keys, size)
    q[0, 0, 3] = 0
    for gain in 1e-20, 1, 1e20:
        scale = size**-0.5 / gain
        result = np.asarray(attention(q * F32(gain), k, k[..., :16], scale=scale, precision="fast"))
        assert last_variant().tier.startswith("coopmat")
        np.testing.assert_allclose(result, exact(q, rows, rows[..., :16]), atol=3e-3)


@spread(
    "kind, queries, page, kernels",
    [
        (F16, 150, 16, TILES),
        ("Q8_0", 3, 1, HEADS + FEW),
        (F16, 256, 16, COPIED),
        ("Q4_0", 256, 4, COPIED),
    ],
    lanes=(SUBGROUP, FLOOR, PLAIN),
)
def test_pages_are_read_as_one_row(lane, kind, queries, page, kernels, rng):
    count = (1280 if kernels == HEADS + FEW else 256) // page
    q, lengths = normal(rng, F16, 3, 4, queries, 32), np.array([count * page, 0, 171])
    (k, keys), (v, values) = (cache_of(rng, kind, 3 * count, page, 2, 32) for _ in "kv")
    table = rng.permutation(3 * count).reshape(3, count)
    if kind is F16:
        k[table[2, 171 // page], 171 % page :] = v[table[2, 171 // page], 171 % page :] = np.nan
    table[1] = table[2, 171 // page + 1 :] = -1
    pools = (pool.transpose(0, 2, 1, 3) for pool in (k, v))
    result = np.asarray(paged_attention(q, *pools, table, lengths, causal=True, window=900))
    assert steps() == kernels
    for b, length in enumerate(lengths):
        rows = (
            x[table[b]].reshape(1, -1, 2, 32)[:, :length].swapaxes(1, 2) for x in (keys, values)
        )
        assert_close(result[b, None], exact(q[b, None], *rows, causal=True, window=900), F16)


def patchwork(rng, queries, keys):
    """Stretches of keys that are hidden, plain or biased, which differ down the queries too."""
    kinds = rng.integers(0, 4, (queries // 150 + 1, keys // 97 + 1)).repeat(150, 0).repeat(97, 1)
    choices = -np.inf, -np.inf, 0, normal(rng, F32, *kinds.shape)
    mask = np.choose(kinds, choices)[:queries, :keys].astype(F16)
    mask[:, :300] = mask[:, -290:] = mask[:, 900:2100] = -np.inf
    mask[-1, 1023] = mask[0, -1] = 3
    return mask


@spread(
    "heads, queries, keys, kernels",
    [(2, 700, 2700, OUTLINED), (8, 32, 4500, HEADS + FEW)],
    lanes=(SUBGROUP, FLOOR, PLAIN),
)
def test_skipping_what_a_mask_hides_changes_nothing(lane, heads, queries, keys, kernels, rng):
    q, k, v = inputs(rng, F16, 1, heads, 1, queries, keys, 32)
    mask = patchwork(rng, queries, keys)
    assert_close(attention(q, k, v, mask), exact(q, k, v, mask), F16)
    assert steps() == kernels


ROWS_OF_CELLS, WORDS, TILE_COUNT = iron.dims("ROWS_OF_CELLS WORDS TILE_COUNT")


@iron.kernel
def visit_tiles(
    outline: iron.In[iron.i32, ROWS_OF_CELLS, WORDS, 2],
    keys: iron.i32,
    visits: iron.InOut[iron.i32, ROWS_OF_CELLS // 2, TILE_COUNT],
):
    """Adds 1 for a tile of 64 by 64 that is taken without the mask, and 10 for one with it."""
    row, done = iron.grid(ROWS_OF_CELLS // 2), 0
    cells = outline[2 * row :], 2, 0
    while done < keys:
        plain, masked, done = next_run(cells, done, keys, 64)
        for bounds, mark in (plain, 1), (masked, 10):
            for start in range(*bounds, 64):
                visits[row, start // 64] += mark


def test_hidden_tiles_are_skipped_and_plain_ones_need_no_mask(rng):
    mask, outline = patchwork(rng, 640, 3200), np.empty((1, 1, 20, 4, 2), np.int32)
    mask[64:128], mask[128:192] = 0, -np.inf
    outline_mask(mask[None, None], outline)
    visits, tiles = np.zeros((10, 50), np.int32), mask.reshape(10, 64, 50, 64)
    visit_tiles(outline[0, 0], 3200, visits)
    kinds = [(tiles == -np.inf).all((1, 3)), (tiles == 0).all((1, 3))]
    np.testing.assert_array_equal(visits, np.select(kinds, [0, 1], 10))


def test_an_export_has_only_the_usual_settings_of_what_it_does_not_name():
    signature = iron.export(attention, T=iron.f32, D=[64, 100])._definition.signature
    ways = [(s["DV"], s["k_dtype"], s["v_dtype"]) for s in signature.settings()]
    assert ways == [(64, "f32", "f32"), (100, "f32", "f32")]
    assert {"softcap", "has_softcap", "sinks"} <= signature.unlisted()


EXPORT = """
import iron
named = dict(DV=24, k_dtype="q8_0", v_dtype=iron.f16, has_softcap=True)
iron.export(iron.ops.attention, name="wider", T=iron.f32, D=32, WORKGROUPS=256, **named)
"""


def test_a_bundle_serves_what_its_export_names(tmp_path, rng):
    bundle = Bundle(build_source(tmp_path, EXPORT, "--target=floor"))
    q, (k, keys) = normal(rng, F32, 1, 2, 3, 32), cache_of(rng, "Q8_0", 1, 1, 50, 32)
    v, scalars = normal(rng, F16, 1, 1, 50, 24), {"causal": True, "scale": 0.3, "window": 0}
    result = bundle.launch("wider", {"q": q, "k": k, "v": v, "softcap": 2.0, **scalars})
    assert_close(result.outputs["out"].numpy(), exact(q, keys, v, softcap=2, **scalars), F32)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"v": np.zeros((1, 1, 6, 577), F32)}, "DV in v is 577, but DV is one of 1 to 576"),
        ({"mask_scales": np.ones(3, F32)}, "mask_scales needs a mask"),
        ({"sinks": np.ones(2, F32)}, "sinks"),
    ],
)
def test_a_wrong_call_names_its_fault(options, message, rng):
    operands = dict(zip("qkv", inputs(rng, F32, 1, 3, 1, 5, 6, 32), strict=True))
    with pytest.raises(iron.Error, match=message):
        attention(**operands | options)


@pytest.mark.parametrize(
    ("page", "table", "length", "message"),
    [
        (12, [[0, 1]], 5, "power of two"),
        (16, [[0, 4]], 5, r"page_table\[0, 1\] is 4, but there are 4 pages"),
        (16, [[0, 1]], 33, "from 0 to 32"),
    ],
)
def test_wrong_pages_are_named(page, table, length, message):
    q, pool = np.zeros((1, 1, 1, 32), F32), np.zeros((4, 1, page, 32), F32)
    with pytest.raises(iron.ArgumentError, match=message):
        paged_attention(q, pool, pool, np.array(table), length)
