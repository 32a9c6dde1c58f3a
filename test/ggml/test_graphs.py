"""Graphs are fused, reordered and replayed, and still give what ggml's CPU back end gives."""

import gguf
import numpy as np
import pytest

from host import Context, Scheduled, Type, ggml, launches, read, said, write

WIDTH, HEADS, HEAD, KEYS, EXPERTS, CHOSEN = 128, 2, 64, 32, 8, 3
NEOX, PREC_F32 = 2, 10


def results_on(backend, cpu, build, seed=0):
    """`build(fixed, nodes, rng)` returns the graph's results, of which the last is the output."""
    fixed, nodes = Context(), Context()
    results = build(fixed, nodes, np.random.default_rng(seed))
    fixed.allocate(backend)
    ggml.set_output(results[-1])
    Scheduled(backend, cpu, nodes.graph(*results)).run()
    return read(results[-1], np.float32)


def assert_matches_the_cpu(backend, cpu, build, tolerance, seed=0):
    own, exact = (results_on(each, cpu, build, seed) for each in (backend, cpu))
    assert np.isfinite(exact).all() and abs(own - exact).max() <= tolerance * abs(exact).max()


def matrix(fixed, rng, *shape, kind=Type.Q4_0):
    return fixed.tensor(rng.normal(0, shape[-1] ** -0.5, shape), kind)


def normed(fixed, nodes, rng, x, width=WIDTH):
    return nodes.mul(nodes.rms_norm(x, 1e-5), fixed.tensor(rng.uniform(0.5, 1.5, width)))


def attention_layer(tokens):
    def build(fixed, nodes, rng):
        x = nodes.scale(fixed.tensor(rng.standard_normal((tokens, WIDTH))), 2.0)
        places = np.arange(tokens) + 5
        positions, rows = fixed.tensor(np.int32(places), Type.I32), fixed.tensor(places, Type.I64)
        hidden = np.where(np.arange(KEYS) <= places[:, None], 0, -np.inf)
        caches = [fixed.tensor(rng.standard_normal((KEYS, WIDTH)), Type.F16) for _ in "kv"]
        h = normed(fixed, nodes, rng, x)
        q, k, v = (nodes.mul_mat(matrix(fixed, rng, WIDTH, WIDTH), h) for _ in "qkv")
        q, k = (nodes.reshape_3d(each, HEAD, HEADS, tokens) for each in (q, k))
        q, k = (
            nodes.rope(normed(fixed, nodes, rng, each, HEAD), positions, HEAD, NEOX)
            for each in (q, k)
        )
        k = nodes.reshape_2d(k, WIDTH, tokens)
        writes = [
            nodes.set_rows(cache, new, rows) for cache, new in zip(caches, (k, v), strict=True)
        ]
        # No edge leads from the writes to these.
        heads = [nodes.view_3d(each, HEAD, KEYS, HEADS, 2 * WIDTH, 2 * HEAD, 0) for each in caches]
        mask = fixed.tensor(hidden, Type.F16)
        y = nodes.flash_attn_ext(nodes.permute(q, 0, 2, 1, 3), *heads, mask, 0.125, 0.0, 0.0)
        y = nodes.mul_mat(matrix(fixed, rng, WIDTH, WIDTH), nodes.reshape_2d(y, WIDTH, tokens))
        x = nodes.add(y, x)
        h = normed(fixed, nodes, rng, x)
        gate, up = (nodes.mul_mat(matrix(fixed, rng, 96, WIDTH), h) for _ in "gu")
        y = nodes.mul_mat(matrix(fixed, rng, WIDTH, 96), nodes.swiglu_split(gate, up))
        return [q, *writes, nodes.add(y, x)]

    return build


@pytest.mark.parametrize(
    ("tokens", "first", "last"),
    [
        (1, ["rms_norm_linear"] * 3, ["rms_norm_linear"]),
        (19, ["rms_norm", *["linear"] * 3], ["rms_norm", "gated_linear"]),
    ],
)
def test_a_layer_takes_few_launches(backend, cpu, rng, tokens, first, last):
    assert_matches_the_cpu(backend, cpu, attention_layer(tokens), 0.02)
    ran = [name for name in launches() if not name.startswith(("copy", "map", "to_f32"))]
    middle = ["rope", "rope_cache_write", "scatter_rows", "attention", "linear"]
    assert ran[: len(first)] == first
    assert sorted(ran[len(first) :]) == sorted([*middle, *last, "linear"])


def test_routing_sorts_no_more_than_it_reads(backend, cpu, rng):
    def build(fixed, nodes, rng, tokens=5):
        x = fixed.tensor(rng.standard_normal((tokens, WIDTH)))
        shares = nodes.soft_max(nodes.mul_mat(matrix(fixed, rng, EXPERTS, WIDTH, kind=Type.F32), x))
        chosen = nodes.argsort_top_k(shares, CHOSEN)
        weights = nodes.get_rows(nodes.reshape_3d(shares, 1, EXPERTS, tokens), chosen)
        weights = nodes.reshape_2d(weights, CHOSEN, tokens)
        weights = nodes.div(weights, nodes.clamp(nodes.sum_rows(weights), 1e-4, np.inf))
        table = matrix(fixed, rng, EXPERTS, WIDTH, WIDTH)
        y = nodes.mul_mat_id(table, nodes.reshape_3d(x, WIDTH, 1, tokens), chosen)
        y = nodes.mul(y, nodes.reshape_3d(weights, 1, CHOSEN, tokens))
        row = 4 * WIDTH
        a, b, c = (nodes.view_2d(y, WIDTH, tokens, CHOSEN * row, at * row) for at in range(CHOSEN))
        return [nodes.add(nodes.add(nodes.add(a, b), c), x)]

    assert_matches_the_cpu(backend, cpu, build, 0.01)
    ran = launches()
    assert {"topk", "expert_sum", "map_2_2"} <= {*ran} and not {"argsort", "map_2_0"} & {*ran}


def product_and_its_normed_rows(fixed, nodes, rng, x):
    h = normed(fixed, nodes, rng, x)
    return [nodes.add(nodes.mul_mat(matrix(fixed, rng, WIDTH, WIDTH), h), h)]


def rows_overwritten_after_their_product(fixed, nodes, rng, x):
    y = nodes.mul_mat(matrix(fixed, rng, WIDTH, WIDTH), x)
    return [nodes.add(y, nodes.scale_inplace(x, 3.0))]


def input_overwritten_after_its_norm(fixed, nodes, rng, x):
    norm, other = nodes.rms_norm(x, 1e-5), fixed.tensor(rng.standard_normal((1, WIDTH)))
    return [norm, nodes.cpy(other, x), nodes.mul(norm, fixed.tensor(np.ones(WIDTH)))]


def norm_overwritten_before_its_product(fixed, nodes, rng, x):
    h = normed(fixed, nodes, rng, x)
    return [nodes.scale_inplace(h, 3.0), nodes.mul_mat(matrix(fixed, rng, WIDTH, WIDTH), h)]


def positions_overwritten_between_ropes(fixed, nodes, rng, x):
    positions, later = (fixed.tensor(np.int32([at]), Type.I32) for at in (3, 40))
    first, second = (nodes.rope(x, positions, WIDTH, NEOX) for _ in range(2))
    return [first, nodes.cpy(later, positions), nodes.add(second, first)]


@pytest.mark.parametrize(
    "pattern",
    [
        product_and_its_normed_rows,
        rows_overwritten_after_their_product,
        input_overwritten_after_its_norm,
        norm_overwritten_before_its_product,
        positions_overwritten_between_ropes,
    ],
)
def test_each_node_reads_the_values_of_its_turn(backend, cpu, pattern):
    def build(fixed, nodes, rng):
        return pattern(fixed, nodes, rng, fixed.tensor(rng.standard_normal((1, WIDTH))))

    assert_matches_the_cpu(backend, cpu, build, 0.02)


def test_the_last_node_stays_last(backend, cpu):
    fixed, nodes = Context(), Context()
    x, state = (fixed.tensor(np.ones(8)) for _ in "xs")
    fixed.allocate(backend)
    graph = nodes.graph(nodes.cpy(nodes.exp(x), state), last := nodes.tanh(x))
    Scheduled(backend, cpu, graph)
    assert ggml.graph_node(graph, -1).value == last.value


def random_graph(fixed, nodes, rng):
    """Patterns that fuse, whose parts have other users, or are overwritten before they end."""
    rows = int(rng.choice([1, 3]))
    values = [nodes.scale(fixed.tensor(rng.standard_normal((rows, 64))), 1.0) for _ in "ab"]
    weight, w = fixed.tensor(rng.uniform(0.5, 1.5, 64)), matrix(fixed, rng, 64, 64, kind=Type.Q8_0)
    store = fixed.tensor(rng.standard_normal((rows, 64)))
    steps = [
        lambda a, b: nodes.rms_norm(a, 1e-3),
        lambda a, b: nodes.mul(a, weight),
        lambda a, b: nodes.mul(nodes.rms_norm(a, 1e-3), weight),
        lambda a, b: nodes.mul_mat(w, a),
        lambda a, b: nodes.add(nodes.mul_mat(w, a), b),
        lambda a, b: nodes.add(a, b),
        lambda a, b: nodes.swiglu_split(a, b),
        lambda a, b: nodes.add(a, store),
        lambda a, b: nodes.tanh(nodes.cpy(a, store)),
    ]
    for _ in range(14):
        a, b = (values[at] for at in rng.integers(-min(len(values), 4), 0, 2))
        values.append(steps[rng.integers(len(steps))](a, b))
    result = nodes.add(nodes.add(values[-1], values[-2]), values[rng.integers(len(values))])
    return [*(values[at] for at in rng.integers(len(values), size=2)), result]


@pytest.mark.parametrize("is_reordered", [True, False])
def test_random_graphs(backend, cpu, is_reordered):
    for seed in range(40):
        if is_reordered:
            assert_matches_the_cpu(backend, cpu, random_graph, 0.05, seed)
            continue
        fixed, nodes = Context(), Context()
        results = random_graph(fixed, nodes, np.random.default_rng(seed))
        fixed.allocate(backend)
        ggml.set_output(results[-1])
        planner = ggml.gallocr_new(ggml.backend_get_default_buffer_type(backend))
        assert ggml.gallocr_alloc_graph(planner, graph := nodes.graph(*results))
        assert ggml.backend_graph_compute(backend, graph) == 0, said()[-400:]
        exact = results_on(cpu, cpu, random_graph, seed)
        assert abs(read(results[-1], np.float32) - exact).max() <= 0.05 * abs(exact).max(), seed


def test_a_replay_reads_its_inputs_afresh(backend, cpu, rng):
    fixed, nodes = Context(), Context()
    a, b = (fixed.tensor(np.zeros(33)) for _ in "ab")
    fixed.allocate(backend)
    ggml.set_output(total := nodes.add(nodes.sqr(a), b))
    graph, replays = Scheduled(backend, cpu, nodes.graph(total)), 0
    for _ in range(5):
        x, y = np.float32(rng.integers(-9, 9, (2, 33)))
        write(a, x)
        write(b, y)
        graph.run()
        assert (read(total, np.float32) == x * x + y).all()
        replays += "replays 2 launches" in said()
    assert replays == 4


@pytest.mark.parametrize("kind", [Type.Q4_0, Type.F16, Type.BF16])
@pytest.mark.parametrize("rows", [1, 70])
def test_rows_that_must_stay_f32_do(backend, rng, kind, rows):
    x, context = np.float32(rng.standard_normal((rows, 96))), Context()
    y = context.mul_mat(matrix(context, rng, 40, 96, kind=kind), context.tensor(x))
    ggml.prec_set_src(y, PREC_F32, 1)
    context.allocate(backend)
    assert ggml.backend_graph_compute(backend, context.graph(y)) == 0
    exact = np.float64(x) @ gguf.dequantize(context.values[0][1], kind).T
    np.testing.assert_allclose(read(y, np.float32), exact.ravel(), atol=1e-5)


@pytest.mark.parametrize("rows", [1, 70])
def test_rows_past_the_range_of_f16_do_not_overflow(backend, rng, rows):
    x, context = np.float32(rng.normal(0, 1e9, (rows, 96))), Context()
    y = context.mul_mat(matrix(context, rng, 40, 96), context.tensor(x))
    context.allocate(backend)
    assert ggml.backend_graph_compute(backend, context.graph(y)) == 0
    exact = np.float64(x) @ gguf.dequantize(context.values[0][1], Type.Q4_0).T
    np.testing.assert_allclose(read(y, np.float32), exact.ravel(), atol=3e7)
