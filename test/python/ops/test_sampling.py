"""Sorting, sampling and routing, against NumPy."""

import numpy as np
import pytest

import iron
from iron._runtime.launch import last_variant
from iron.ops import argsort, expert_sum, route_experts, sample, sort, topk
from iron.ops._sampling import references
from lanes import FLOOR, PLAIN, SUBGROUP, on, spread
from library import BF16, F16, F32, assert_close, normal, steps


def with_ties(dtype, *shape):
    rng = np.random.default_rng(0)
    x = (rng.standard_normal(shape) * 40).round().astype(dtype)
    edges = [-(2**31), 2**31 - 1] if dtype is np.int32 else [np.nan, -np.nan, np.inf, -np.inf, -0.0]
    x.flat[rng.integers(0, x.size, 20)] = rng.choice(edges, 20)
    return x


def order_of(x, descending, axis=-1):
    _, ranks = np.unique(x.astype(np.float64), return_inverse=True)
    return np.argsort(-ranks if descending else ranks, axis, kind="stable")


def check_order(result, x, k, descending, axis=-1):
    expected = order_of(x, descending, axis).take(range(k), axis)
    np.testing.assert_array_equal(result[1], expected)
    assert result[0].tobytes() == np.take_along_axis(x, expected, axis).tobytes()


TOPK = [
    (F32, (1, 262_145), 40, True),
    (np.int32, (37, 13), 3, False),
    (BF16, (2, 4097), 100, True),
    (F32, (2, 8195), 2500, False),
    (F32, (104, 8193), 64, True),
]


@spread("dtype, shape, k, largest", TOPK, (SUBGROUP, PLAIN, FLOOR, SUBGROUP, SUBGROUP))
def test_topk(lane, dtype, shape, k, largest):
    x = with_ties(dtype, *shape)
    check_order(topk(x, k, largest=largest), x, k, largest)


@on(SUBGROUP)
def test_a_vocabulary(lane):
    x = with_ties(F32, 1, 151_936)
    check_order(topk(x, 64), x, 64, descending=True)
    assert steps() == ["pick_runs", "merge_runs"]
    check_order(sort(x, descending=True), x, x.size, descending=True)
    assert steps() == ["sort_runs", *["merge_runs"] * 4]


@on(FLOOR)
def test_other_axes_of_strided_views(lane):
    whole = with_ties(F16, 3, 301, 10)
    x, view = whole[:, ::-1, 1::2], iron.asarray(whole)[:, ::-1, 1::2]
    check_order([each.numpy() for each in sort(view, 1)], x, 301, descending=False, axis=1)
    out = np.zeros(x.shape, np.int32)
    assert argsort(x, -2, True, out=out) is None
    np.testing.assert_array_equal(out, order_of(x, True, 1))


def test_sorting_in_the_interpreter(monkeypatch):
    monkeypatch.setenv("IRON_INTERPRET", "1")
    for shape, k in [((3, 1), 1), ((19, 100), 100), ((2, 2049), 5), ((1, 4100), 2100)]:
        x = with_ties(F32, *shape)
        check_order(topk(x, k), x, k, descending=True)


@on(SUBGROUP)
def test_nothing_to_sort(lane):
    for shape, k in [((0, 9), 2), ((2, 0), 0), ((2, 9), 0), ((2, 5000), 0)]:
        assert [each.shape for each in topk(np.zeros(shape, F32), k)] == [(shape[0], k)] * 2


def chances(logits, temperature=1.0, top_k=0, top_p=1.0):
    odds, left = np.zeros(len(logits)), sorted(enumerate(logits), key=lambda pair: -pair[1])
    left = [(token, np.exp(float(logit) / temperature)) for token, logit in left[: top_k or None]]
    wanted = top_p * sum(weight for _, weight in left)
    for token, weight in left:
        odds[token], wanted = weight, wanted - weight
        if wanted <= 0:
            break
    return odds / odds.sum()


@pytest.mark.parametrize(
    "settings",
    [{}, {"temperature": 0.5, "top_k": 5}, {"temperature": 2.0, "top_k": 12, "top_p": 0.7}],
    ids=str,
)
def test_the_distribution(settings, rng):
    logits, count = normal(rng, F32, 24), 4000
    logits[3] = -np.inf
    tokens = sample(np.tile(logits, (count, 1)), 7, **settings)
    seen, expected = np.bincount(tokens, minlength=24), count * chances(logits, **settings)
    kept = expected > 0
    assert not seen[~kept].any()
    # Pearson's statistic, within four standard deviations of its mean.
    freedom = kept.sum() - 1
    assert ((seen - expected)[kept] ** 2 / expected[kept]).sum() < freedom + 4 * (
        2 * freedom
    ) ** 0.5


DRAWS = [(1.0, 0, 1.0), (0.8, 40, 0.9), (1.5, 0, 0.6), (1.0, 3000, 1.0), (0.0, 0, 1.0)]


def check_draws(temperature, top_k, top_p, rows=8):
    """The reference adds the same noise in f64, to whole rows."""
    logits = normal(np.random.default_rng(0), F32, rows, 6200)
    positions = np.arange(rows, dtype=np.int32) - 2
    expected = references.sample(
        logits.astype(float), 2**32 - 1, temperature, top_k, top_p, positions
    )
    tokens = sample(logits, 2**32 - 1, temperature, top_k, top_p, positions)
    np.testing.assert_array_equal(tokens, expected)


@spread("temperature, top_k, top_p", DRAWS, (FLOOR, SUBGROUP, SUBGROUP, SUBGROUP, FLOOR))
def test_long_rows(lane, temperature, top_k, top_p):
    check_draws(temperature, top_k, top_p)


@pytest.mark.parametrize("case", DRAWS[:3], ids=str)
def test_long_rows_in_the_interpreter(case, monkeypatch):
    monkeypatch.setenv("IRON_INTERPRET", "1")
    check_draws(*case, rows=1)


def test_seeds_and_positions_give_fresh_numbers():
    logits, positions = np.zeros((50, 100), F32), np.zeros(50, np.int32)
    first = sample(logits, 1)
    assert steps() == ["draw_chunks"]
    np.testing.assert_array_equal(sample(logits, 1, positions=positions, nucleus=True), first)
    for other in (sample(logits, 2), sample(logits, 1, positions=positions + 1)):
        assert (other == first).sum() < 5


@pytest.mark.parametrize("top_p", [1.0, 0.5])
def test_extreme_logits_and_temperatures(top_p):
    logits = np.full((5, 100), -np.inf, F32)
    logits[0, 70] = -3e38
    logits[1, [5, 9]] = 3e38, np.inf
    logits[2, [4, 30, 31]] = np.inf, np.nan, np.nan
    logits[3, [8, 60]] = -3e38, 3e38
    for temperature in (0.0, 1e-40, 1.0, np.inf):
        *tokens, any_token = sample(logits, 3, temperature, top_p=top_p)
        assert tokens == [70, 9, 30, 60] and 0 <= any_token < 100
    logits[:, [20, 40]], logits[:, :10], logits[:, 30:32], logits[:, 60] = 1, 0, 0, 0
    assert sample(logits, 3, 0.0).tolist() == sample(logits, 3, top_p=0.0).tolist() == [20] * 5


def check_routing(dtype, count, k, scoring, biased, renormalize):
    rng = np.random.default_rng(0)
    logits, bias = normal(rng, dtype, 2, 11, count), normal(rng, F32, count) / 20
    weights, experts = route_experts(logits, k, scoring, bias if biased else None, renormalize, 2.5)
    odds = np.exp(logits.astype(np.float64))
    scores = odds / (1 + odds if scoring == "sigmoid" else odds.sum(-1, keepdims=True))
    np.testing.assert_array_equal(experts, order_of(scores + bias * biased, True)[..., :k])
    chosen = np.take_along_axis(scores, experts, -1)
    exact = 2.5 * chosen / (chosen.sum(-1, keepdims=True) if renormalize else 1)
    np.testing.assert_allclose(weights, exact, rtol=1e-5)


ROUTES = [
    (F32, 128, 8, "softmax", False, True),
    (BF16, 384, 8, "sigmoid", True, True),
    (F16, 7, 7, "softmax", True, False),
    (F32, 100, 1, "sigmoid", False, False),
]


@spread("dtype, count, k, scoring, biased, renormalize", ROUTES, (SUBGROUP, FLOOR, PLAIN))
def test_routing(lane, dtype, count, k, scoring, biased, renormalize):
    check_routing(dtype, count, k, scoring, biased, renormalize)
    assert steps(last_variant()) == ["route_rows"]


def test_routing_in_the_interpreter(monkeypatch):
    monkeypatch.setenv("IRON_INTERPRET", "1")
    for case in ROUTES:
        check_routing(*case)
    logits, bias = F32([[0, -200, -201, -300]]), F32([0, 5, 5, 0])
    weights, experts = route_experts(logits, 2, bias=bias, renormalize=True)
    assert experts.tolist() == [[1, 2]]
    np.testing.assert_allclose(weights[0], np.array([np.e, 1]) / (np.e + 1), rtol=1e-5)


@spread("dtype, slots, length", [(F16, 6, 1101), (F32, 0, 5)], (FLOOR, SUBGROUP))
def test_expert_sum(lane, dtype, slots, length):
    rng = np.random.default_rng(0)
    x, weights = normal(rng, dtype, 2, 3, slots, length), normal(rng, F32, 2, 3, slots)
    exact = np.einsum("absn,abs->abn", x.astype(np.float64), weights)
    assert_close(expert_sum(x, weights, F32), exact, F32)


X = np.zeros((2, 9), F32)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: topk(X, 10), "k cannot be more than the length"),
        (lambda: topk(X, -1), "k = -1"),
        (lambda: topk(X), "k"),
        (lambda: sort(X, 2), "dim is 2, but must be one of the 2 axes"),
        (lambda: sample(X), "seed"),
        (lambda: sample(X[:, :0], 0), "at least one logit"),
        (lambda: sample(X, 0, top_k=-1), "top_k cannot be negative"),
        (lambda: sample(X, 0, np.nan), "temperature is nan"),
        (lambda: sample(X, 0, top_p=1.5), "top_p is 1.5"),
        (lambda: route_experts(X, 10), "more than the number of experts"),
        (lambda: route_experts(np.zeros((1, 2049), F32), 1), "at most 2048 experts"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(iron.ArgumentError, match=message):
        call()
